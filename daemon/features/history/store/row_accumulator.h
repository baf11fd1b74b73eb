/* Merges frames into rows of whole seconds. A frame that takes longer, as a sweep may, makes a row
 * of its own. One thread for each instance. */
#pragma once

#include "base/frame.h"
#include "features/history/store/row.h"

/* Starts as {0}. */
struct gatherer {
    struct history_band band;
    struct row_time time; /* observed_s is 0 while there is no row */
    float *sums, *peaks;
};

/* Returns the row that the frame does not belong to, or NULL. The caller owns it. */
struct history_row *gatherer_add(struct gatherer *gatherer, const struct frame *frame);
/* The row in progress, or NULL. The caller owns it. */
struct history_row *gatherer_peek(const struct gatherer *gatherer);
/* The same, and ends it. */
struct history_row *gatherer_take(struct gatherer *gatherer);
void gatherer_free(struct gatherer *gatherer);

/* One row of a whole grid, before it is stored. Immutable, and shared by reference between any
 * threads. */
#pragma once

#include <glib.h>

#include "features/history/store/layout.h"

struct history_row {
    struct history_grid grid;
    struct row_time time;
    uint16_t *mean, *peak; /* quantized; each zoom after the one before */
};

/* Both merge bins to fit HISTORY_MAX_BINS, and set the grid's tier. The caller owns the result.
 */
struct history_row *history_row_from_power(const struct history_grid *grid, struct row_time time,
                                           const float *mean, const float *peak);
/* A level that is not finite stays without a value. */
struct history_row *history_row_from_db(const struct history_grid *grid, struct row_time time,
                                        const float *levels_db);

void *history_row_ref(void *row);
void history_row_unref(void *row);
size_t history_row_bytes(const void *row);
/* Where a zoom starts in `mean` and `peak`. */
size_t history_row_offset(const struct history_row *row, unsigned zoom);

/* An empty list that owns a reference to each row. */
GPtrArray *history_rows_new(void);

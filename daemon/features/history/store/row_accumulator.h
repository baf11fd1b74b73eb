/* Merges frames into rows of whole seconds. A frame that takes longer, as a sweep may, makes a row
 * of its own. One thread for each instance. */
#pragma once

#include "features/history/store/occupancy_meter.h"
#include "features/history/store/row.h"

/* Starts as {0}. */
struct row_accumulator {
    struct history_grid grid;
    struct row_time time; /* observed_s is 0 while there is no row */
    float *sums, *peaks;
    struct holes holes;
    struct occupancy_meter *meter;
    float *busy_s, judged_s;

    int64_t run; /* the owner sets these two, between rows */
    struct clock_step step;
};

/* As struct frame_sink gives it. */
void row_accumulator_add_part(struct row_accumulator *accumulator, const struct frame *part);
/* If the frame starts a new row, returns the finished one, and else NULL. The caller owns it. */
struct history_row *row_accumulator_add(struct row_accumulator *accumulator,
                                        const struct frame *frame);
/* The row in progress, or NULL. The caller owns it. */
struct history_row *row_accumulator_peek(const struct row_accumulator *accumulator);
/* The same, and ends it. */
struct history_row *row_accumulator_take(struct row_accumulator *accumulator);
void row_accumulator_free(struct row_accumulator *accumulator);

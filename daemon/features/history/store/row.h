/* One row of a whole grid, before it is stored. Immutable, and shared by reference between any
 * threads. */
#pragma once

#include <glib.h>

#include "features/history/store/row_buffer.h"

/* The step of the clock that began a run; zero if there was none. */
struct clock_step {
    int64_t run_before, forward_s; /* negative for a step back */
    bool follows_boot;             /* that run began just after the machine started */
    bool is_undo;                  /* it takes back the step that began that run */
};

struct history_row {
    struct history_grid grid;
    struct row_time time;
    uint16_t *mean, *peak; /* quantized; each zoom after the one before */
    uint8_t *shares;       /* two for each bin, as in shares.h, if the grid has a basis */
    struct clock_step step;
};

/* Both merge bins to fit HISTORY_MAX_BINS, and set the grid's tier. A level that is not finite
 * stays without a value. The caller owns the result, and gives it its shares before anybody else
 * sees it. */
struct history_row *history_row_from_power(const struct history_grid *grid, struct row_time time,
                                           const float *mean, const float *peak);
struct history_row *history_row_from_db(const struct history_grid *grid, struct row_time time,
                                        const float *levels_db);
/* From each node's busy time, out of `judged_s`. */
void history_row_set_shares(struct history_row *row, const float *busy_s, float judged_s);

/* To put a row together from strips: one without values, which the caller owns; a row of the
 * buffer as its bins from `first_bin` on; and last its coarser zooms. */
struct history_row *history_row_blank(const struct history_grid *grid, struct row_time time);
void history_row_set_strip(struct history_row *row, size_t first_bin,
                           const struct row_buffer *buffer, size_t index);
struct history_row *history_row_fill_zooms(struct history_row *row);

/* Appends to a buffer of that strip. */
void history_row_append_strip(const struct history_row *row, int64_t strip,
                              struct row_buffer *buffer);
/* The row itself if it has at most `max_bins`, else one with merged bins and no shares. The caller
 * owns a reference to the result. */
struct history_row *history_row_narrow(struct history_row *row, uint32_t max_bins);

void *history_row_ref(void *row);
void history_row_unref(void *row);
size_t history_row_bytes(const void *row);
/* Where a zoom starts in `mean` and `peak`. */
size_t history_row_offset(const struct history_row *row, unsigned zoom);

/* An empty list that owns a reference to each row. */
GPtrArray *history_rows_new(void);

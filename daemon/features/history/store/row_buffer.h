/* Rows of one strip, in memory. One thread for each instance. */
#pragma once

#include <stddef.h>

#include "features/history/store/layout.h"

/* Starts as {0}. Its memory is kept from use to use, until row_buffer_free. */
struct row_buffer {
    size_t rows, bins;
    double bin_hz; /* of the grid */
    struct row_time *times;
    uint16_t *mean, *peak; /* quantized, row after row */
    bool has_shares;
    uint8_t *shares; /* two for each bin */
    size_t capacity_rows, capacity_cells;
};

void row_buffer_reset(struct row_buffer *buffer, size_t bins, double bin_hz, bool has_shares);
void row_buffer_reset_for(struct row_buffer *buffer, const struct history_grid *grid,
                          int64_t strip);
void row_buffer_free(struct row_buffer *buffer);
/* Adds rows for the caller to fill, and returns the index of the first. */
size_t row_buffer_extend(struct row_buffer *buffer, size_t rows);
/* Appends to a buffer of the same strip. */
void row_buffer_copy_row(const struct row_buffer *buffer, size_t row, struct row_buffer *to);

/* Gives `merged` one row, in order of time, for each slot in which rows of `buffer` start. Those
 * must all be in one tile, and the slots no shorter than that tile's. */
void row_buffer_merge(const struct row_buffer *buffer, int64_t slot_s, struct row_buffer *merged);

uint32_t row_buffer_median_row_s(const struct row_buffer *buffer);

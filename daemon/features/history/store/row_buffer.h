/* Rows of one strip, in memory. One thread for each instance. */
#pragma once

#include <stddef.h>

#include "features/history/store/layout.h"

/* Starts as {0}. Its memory is kept from use to use, until sheet_free. */
struct sheet {
    size_t rows, bins;
    struct row_time *times;
    uint16_t *mean, *peak; /* codes, row after row */
    size_t room_rows, room_cells;
};

void sheet_reset(struct sheet *sheet, size_t bins);
void sheet_free(struct sheet *sheet);
/* Adds rows for the caller to fill, and returns the index of the first. */
size_t sheet_extend(struct sheet *sheet, size_t rows);

/* Gives `merged` one row, in order of time, for each slot in which rows of `sheet` start. Those
 * must all be in one tile, and the slots no shorter than that tile's. */
void sheet_merge(const struct sheet *sheet, int64_t slot_s, struct sheet *merged);

/* The median duration. */
uint32_t sheet_row_s(const struct sheet *sheet);

/* Bands and pieces in the database. The connection's thread. */
#pragma once

#include "features/history/store/row_buffer.h"
#include "features/history/store/schema.h"

struct chunk_key {
    int tier;
    int64_t tile, grid, strip;
};

/* Adds the band if it is new. */
int64_t grid_find_or_add(struct database *db, const struct history_grid *grid);
bool grid_read(struct database *db, int64_t id, struct history_grid *grid);

/* The sheet is a result of sheet_merge. A piece is *rolled* once the next tier holds its rows. */
void chunk_write(struct database *db, struct chunk_key key, bool is_rolled,
                 const struct row_buffer *buffer);

/* What is known of a piece before its levels are unpacked. */
struct chunk {
    int64_t id;
    size_t rows;
    struct row_time times[TILE_ROWS];
};

bool chunk_open(struct database *db, int64_t id, struct chunk *chunk);
/* Fills piece->rows * bins codes. */
bool chunk_read_trace(struct database *db, const struct chunk *chunk, bool is_peak, size_t bins,
                      uint16_t *levels);
/* Adds all of it to the sheet. */
void chunk_append(struct database *db, int64_t id, struct row_buffer *buffer);

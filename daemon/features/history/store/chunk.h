/* Reads and writes grids and chunks; see layout.h. The connection's thread. Contents that cannot be
 * right are reported to the database as damage. */
#pragma once

#include "features/history/store/row_buffer.h"
#include "features/history/store/schema.h"

struct chunk_key {
    int tier;
    int64_t tile, grid, strip;
};

/* Returns the grid's id. */
int64_t grid_find_or_add(struct database *db, const struct history_grid *grid);
bool grid_read(struct database *db, int64_t id, struct history_grid *grid);

/* `buffer` is a result of row_buffer_merge. `is_rolled` says that the next tier has its rows. */
void chunk_write(struct database *db, struct chunk_key key, bool is_rolled,
                 const struct row_buffer *buffer);

/* A chunk whose times have been decoded, but not its levels. */
struct chunk {
    int64_t id;
    size_t rows;
    struct row_time times[TILE_ROWS];
};

bool chunk_open(struct database *db, int64_t id, struct chunk *chunk);
/* Fills chunk->rows * bins quantized levels. */
bool chunk_read_trace(struct database *db, const struct chunk *chunk, bool is_peak, size_t bins,
                      uint16_t *levels);
/* Fills 2 * chunk->rows * bins codes. */
bool chunk_read_shares(struct database *db, const struct chunk *chunk, size_t bins, uint8_t *codes);
/* Appends all its rows to the buffer. */
void chunk_append(struct database *db, int64_t id, struct row_buffer *buffer);

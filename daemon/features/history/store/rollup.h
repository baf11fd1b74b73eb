/* Stores rows, and merges them up through the tiers. Each call belongs inside a transaction, after
 * which every moment is in the history exactly once. The connection's thread.
 *
 * New rows become small chunks. When time has left a tile, it is *rolled up*: its chunks become
 * one, and their merged rows become a new chunk of the next tier. So nothing large is rewritten for
 * a few new rows, and nothing needs rebuilding after a crash. */
#pragma once

#include "features/history/store/layout.h"
#include "features/history/store/schema.h"

/* Borrows a list of history_row in any order. */
void rollup_add_rows(struct database *db, GPtrArray *unsorted);

/* Adds the rows of a chunk of the grid's own tier to that grid, `shift_s` later. */
void rollup_copy_chunk(struct database *db, int64_t id, int64_t strip,
                       const struct history_grid *grid, int64_t shift_s);
/* Removes the grid's rows that lie wholly in the period, from every tier. */
void rollup_erase(struct database *db, int64_t grid_id, int64_t from_s, int64_t to_s);

/* Rolls up the tiles that do not hold `now_s`, finest first. Stops after some tens of
 * milliseconds' work, and returns whether there may be more. */
bool rollup_finished_tiles(struct database *db, int64_t now_s);
/* The same, where rows are still coming for a second time too. */
bool rollup_tiles_except(struct database *db, int64_t now_s, int64_t other_s);

/* Rolls up one tile of one grid, if it has new chunks. Returns the work done, in cells. */
size_t rollup_tile(struct database *db, int tier, int64_t tile, int64_t grid_id);

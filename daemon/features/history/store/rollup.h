/* Puts rows into the database, and carries them up through the tiers. Each call belongs inside a
 * transaction, and leaves every moment in the history exactly once. The connection's thread.
 *
 * New rows become small unrolled pieces. When time has left a tile, it is *rolled*: its pieces
 * become one, and their merged rows an unrolled piece of the next tier. So nothing large is
 * rewritten for a few new rows, and no state outside the database is needed after a crash. */
#pragma once

#include "features/history/store/schema.h"

/* Borrows a list of history_row in any order. */
void rollup_add_rows(struct database *db, GPtrArray *unsorted);

/* Rolls the finest tiles that do not hold the moment `present_s`. Stops after some tens of
 * milliseconds' work, and returns whether there may be more. */
bool rollup_finished_tiles(struct database *db, int64_t now_s);

/* Rolls one tile of one band, if it has anything unrolled. Returns how many cells that took. */
size_t rollup_tile(struct database *db, int tier, int64_t tile, int64_t grid_id);

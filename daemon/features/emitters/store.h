/* Keeps an inventory on disk, through a batch writer, whose header says what happens when the disk
 * fails. A new emitter or a change of state is written within 3 s, and the rest within ten minutes.
 * Any thread.
 *
 * The file is STATE/receivers/ID/ORIGIN/emitters.db, an SQLite database in WAL mode. Format 1 has:
 *
 *   emitters  A row for each emitter, candidate and recent removal, as the JSON of record.h.
 *   coverage  For how long each band has been watched at each gain.
 *   counters  One row: the next id and label, and the revision up to which all is stored. */
#pragma once

#include "features/emitters/inventory.h"
#include "storage/database.h"

extern const struct database_schema emitters_schema;

struct emitter_store;

/* Fills an empty inventory, which it borrows, from the file. Blocks on the disk, but fails only for
 * want of a thread. The caller owns the result. */
struct emitter_store *emitter_store_open(const char *folder, struct inventory *inventory,
                                         struct error *err);
/* Writes what waits, and ends the thread. */
void emitter_store_close(struct emitter_store *store);
/* Closes, if that has not been done. Accepts NULL. */
void emitter_store_destroy(struct emitter_store *store);

/* Waits until every change so far is on disk. Fails with ERROR_DEVICE. */
bool emitter_store_sync(struct emitter_store *store, struct error *err);
/* ERROR_NONE while it works. Names no path. */
struct error emitter_store_get_error(struct emitter_store *store);

/* The file format of history.db, in which layout.h defines the terms. Plain data; any thread.
 *
 * The file is STATE/receivers/ID/ORIGIN/history.db, an SQLite database in WAL mode. Format 1 has
 * these tables, whose names call a grid a band and a chunk a piece:
 *
 *   bands     Each grid of bins.
 *   pieces    The catalogue of chunks: their key, whether they are rolled up, their span of time,
 *             their median row length and their size.
 *   levels    Each chunk's times, means and peaks, under the same id, as chunk_codec.h lays them
 *             out. `peak` is NULL where it equals `mean`.
 *   tiers     The bytes in each tier, kept by triggers.
 *   imported  The rows that logs have brought, so that none is added twice: for each grid and block
 *             of 4096 s, a bit for each second at which a row ended, lowest bit first.
 *
 * Of a large file only the catalogue is checked at start. The levels have checksums of their own.
 */
#pragma once

#include "storage/database.h"

extern const struct database_schema history_schema;

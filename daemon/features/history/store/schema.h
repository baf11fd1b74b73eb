/* The file format of history.db, in which layout.h defines the terms. Plain data; any thread.
 *
 * The file is STATE/receivers/ID/ORIGIN/history.db, an SQLite database in WAL mode. Format 2 has
 * these tables, whose names call a grid a band and a chunk a piece:
 *
 *   bands     Each grid.
 *   pieces    The catalogue of chunks: their key, whether they are rolled up, their span of time,
 *             their median row length and their size.
 *   levels    Each chunk's times, means, peaks and shares, under the same id, as chunk_codec.h
 *             lays them out. `peak` is NULL where it equals `mean`.
 *   tiers     The bytes in each tier, kept by triggers.
 *   runs      The time that each run of recording spans, in the order in which they began, and
 *             from when its rows give way to others (runs.h).
 *   imported_by_run
 *             The rows that logs have brought, so that none is added twice: for each set of bins,
 *             log and block of 4096 s, a bit for each second at which a row ended, lowest first.
 *   imported  The same from format 1, which did not tell logs apart, took soapy_power's times for
 *             local ones, and put hackrf_sweep's bins half a step low.
 *   copied    In a replica, the periods that it has of the original (replica/replica.h).
 *
 * Of a large file only the catalogue is checked at start. The levels have checksums of their own.
 */
#pragma once

#include "storage/database.h"

extern const struct database_schema history_schema;

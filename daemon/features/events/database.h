/* The file format of events.db, and its statements. The connection's thread.
 *
 * The file is STATE/receivers/ID/ORIGIN/events.db, an SQLite database in WAL mode. Format 1 has:
 *
 *   events   A row for each event, with frequencies in whole hertz and `rules` as a JSON array.
 *   spans    The span of time of each block of 1024 ids. Time follows the ids only roughly, and not
 *            at all when the clock is set; this finds a period without an index or a sort.
 *   counter  One row. No id from `next_id` on has been given out. */
#pragma once

#include "features/events/record.h"
#include "storage/database.h"

extern const struct database_schema events_schema;

/* Must work on every format, since ids are given out before a migration has finished. */
uint64_t event_database_next_id(struct database *db);
/* Reads the whole table. */
uint64_t event_database_count(struct database *db);

/* These three belong inside a transaction. */

void event_database_set_next_id(struct database *db, uint64_t next_id);
/* Borrows a list of event_record, by ascending id. */
void event_database_insert(struct database *db, const GPtrArray *records);
/* Deletes the oldest events past the quota, and takes them off *count. Returns whether there may be
 * more to do. */
bool event_database_enforce_quota(struct database *db, int64_t quota_bytes, uint64_t *count);

/* Visits the query's events in its order. Returns false if the visitor stopped it. */
bool event_database_visit(struct database *db, const struct event_query *query,
                          event_visitor *visit, void *context);

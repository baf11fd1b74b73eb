/* The SQLite file of one receiver's events. Every call blocks on the disk; one thread at a time.
 * Errors name no path. ERROR_INVALID means that the file is damaged, newer or foreign: it has not
 * been changed, and nothing more may be asked of it. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "features/events/record.h"

struct event_database;

struct event_database_facts {
    uint64_t next_id; /* no id from here on has been given out */
    uint64_t count, bytes;
};

/* Makes the file if it is missing. The caller owns the result. */
struct event_database *event_database_open(const char *path, struct error *err);
/* Accepts NULL. */
void event_database_close(struct event_database *database);

/* Reads the whole file, the first time; nothing is written before that. Gives up once the monotonic
 * clock passes *deadline_s. */
bool event_database_check(struct event_database *database, _Atomic double *deadline_s,
                          struct error *err);
bool event_database_is_read_only(const struct event_database *database);
/* The count is 0 until the file has been checked. */
struct event_database_facts event_database_facts(const struct event_database *database);

/* Adds struct event_record by ascending id and drops the oldest past the quota, all or nothing. */
bool event_database_write(struct event_database *database, const GQueue *records, uint64_t next_id,
                          double quota_bytes, struct error *err);
/* Visits, in the query's order, its events and some others. */
bool event_database_read(struct event_database *database, const struct event_query *query,
                         event_visitor *visit, void *context, struct error *err);

/* The tables of events.db, which store.h describes, and a record's place in a row. Any thread. */
#pragma once

#include "features/events/event.h"
#include "storage/database.h"

/* SQL for the hour in which the event of that row ended. */
#define EVENT_HOUR(row) "CAST((" row "time + " row "duration_s) / 3600 AS INTEGER)"

extern const struct database_schema events_schema;

/* Does nothing if the id is there already. */
void event_row_insert(struct database *db, const struct event_record *record);
/* From a row of `events.*`, whose texts it borrows. */
struct event_record event_row_read(sqlite3_stmt *row);

#include "features/events/database.h"

#include <math.h>

#include "base/json.h"

enum {
    TYPICAL_ROW_BYTES = 64,
    MAX_EVICTED_ROWS = 1024, /* in one step */
};

static const char format_1[] =
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL, duration_s REAL, frequency_hz REAL,"
    " bandwidth_hz REAL, peak_dbfs REAL, peak_hz REAL, snr_db REAL, truncated INTEGER, rules TEXT);"
    "CREATE TABLE spans (block INTEGER PRIMARY KEY, from_time REAL, to_time REAL);"
    "CREATE TABLE counter (next_id INTEGER);"
    "INSERT INTO counter VALUES (1);";

static const struct database_migration migrations[] = {{.sql = format_1}};

const struct database_schema events_schema = {.name = "events",
                                              .application_id = 0x53704576, /* "SpEv" */
                                              .migrations = migrations,
                                              .format = G_N_ELEMENTS(migrations),
                                              .max_log_bytes = 1 << 20};

uint64_t event_database_next_id(struct database *db)
{
    return (uint64_t)database_run(db,
                                  "SELECT max(ifnull((SELECT next_id FROM counter), 1),"
                                  " ifnull((SELECT max(id) FROM events), 0) + 1)",
                                  NO_VALUES);
}

uint64_t event_database_count(struct database *db)
{
    return (uint64_t)database_run(db, "SELECT count(*) FROM events", NO_VALUES);
}

void event_database_set_next_id(struct database *db, uint64_t next_id)
{
    database_run(db, "UPDATE counter SET next_id = ?1 WHERE next_id IS NOT ?1",
                 VALUES((int64_t)next_id));
}

static void bind_doubles(sqlite3_stmt *statement, int first, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_double(statement, first + (int)i, values[i]);
}

static void insert_record(struct database *db, const struct event_record *record)
{
    const struct event *event = &record->event;
    sqlite3_stmt *insert =
        database_query(db, "REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       VALUES((int64_t)record->id));
    /* SQLite stores whole numbers in half the space. */
    const double values[] = {event->time_s,
                             event->duration_s,
                             round(event->frequency_hz),
                             round(event->bandwidth_hz),
                             event->peak_dbfs,
                             round(event->peak_hz),
                             event->snr_db,
                             event->is_truncated};
    bind_doubles(insert, 2, values, G_N_ELEMENTS(values));
    sqlite3_bind_text(insert, 2 + G_N_ELEMENTS(values), record->rules, -1, SQLITE_STATIC);
    database_finish(db, insert);
}

void event_database_insert(struct database *db, const GPtrArray *records)
{
    if (records->len == 0)
        return;
    for (guint i = 0; i < records->len; i++)
        insert_record(db, records->pdata[i]);
    const struct event_record *first = records->pdata[0];
    database_run(db,
                 "REPLACE INTO spans SELECT id >> 10, min(time), max(time + duration_s) FROM events"
                 " WHERE id >= (? >> 10) << 10 GROUP BY 1",
                 VALUES((int64_t)first->id));
}

/* Aims at half of the excess, so that long rows do not make it overshoot far. */
static bool evict_oldest(void *context, struct database *db, int64_t excess_bytes)
{
    uint64_t *count = context, deleted = 0;
    sqlite3_stmt *deletion = database_query(
        db,
        "DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT ?) RETURNING 1",
        VALUES(MIN(excess_bytes / TYPICAL_ROW_BYTES / 2, MAX_EVICTED_ROWS)));
    while (database_next(db, deletion))
        deleted++;
    database_run(db, "DELETE FROM spans WHERE block < (SELECT min(id) >> 10 FROM events)",
                 NO_VALUES);
    *count -= MIN(deleted, *count);
    return deleted > 0;
}

bool event_database_enforce_quota(struct database *db, int64_t quota_bytes, uint64_t *count)
{
    return database_enforce_quota(db, quota_bytes, evict_oldest, count);
}

static struct event_record read_row(sqlite3_stmt *row)
{
    return (struct event_record){.id = (uint64_t)sqlite3_column_int64(row, 0),
                                 .event = {.time_s = sqlite3_column_double(row, 1),
                                           .duration_s = sqlite3_column_double(row, 2),
                                           .frequency_hz = sqlite3_column_double(row, 3),
                                           .bandwidth_hz = sqlite3_column_double(row, 4),
                                           .peak_dbfs = sqlite3_column_double(row, 5),
                                           .peak_hz = sqlite3_column_double(row, 6),
                                           .snr_db = sqlite3_column_double(row, 7),
                                           .is_truncated = sqlite3_column_int(row, 8)},
                                 .rules = (const char *)sqlite3_column_text(row, 9)};
}

/* A coarse filter: event_query_matches has the exact rule. */
#define SELECT_CANDIDATES(order)                                                                   \
    "SELECT events.* FROM spans CROSS JOIN events"                                                 \
    " WHERE block BETWEEN ?1 >> 10 AND ?2 >> 10 AND to_time > ?3 AND from_time < ?4"               \
    " AND id BETWEEN block << 10 AND (block << 10) + 1023"                                         \
    " AND (?8 IS NULL OR instr(rules, ?8))"                                                        \
    " AND frequency_hz + bandwidth_hz > ?5 AND frequency_hz - bandwidth_hz < ?6"                   \
    " AND snr_db >= ?7 ORDER BY block " order ", id " order

bool event_database_visit(struct database *db, const struct event_query *query,
                          event_visitor *visit, void *context)
{
    sqlite3_stmt *row = database_query(
        db, query->is_newest_first ? SELECT_CANDIDATES("DESC") : SELECT_CANDIDATES("ASC"),
        VALUES((int64_t)query->after, (int64_t)query->before));
    const double values[] = {query->from_s, query->to_s, query->band.start_hz, query->band.stop_hz,
                             query->min_snr_db};
    bind_doubles(row, 3, values, G_N_ELEMENTS(values));
    /* Looking for the quoted name spares parsing the rules of every event. */
    g_autoptr(cJSON) rule = query->rule ? cJSON_CreateString(query->rule) : NULL;
    if (rule)
        sqlite3_bind_text(row, 8, cJSON_PrintUnformatted(rule), -1, cJSON_free);

    while (database_next(db, row)) {
        struct event_record record = read_row(row);
        if (event_query_matches(query, &record) && !visit(context, &record))
            return false;
    }
    return true;
}

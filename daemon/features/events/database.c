#include "features/events/database.h"

#include <math.h>
#include <sqlite3.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/json.h"

enum {
    APPLICATION_ID = 0x53704576, /* "SpEv" */
    FORMAT_VERSION = 1,
    PAGE_BYTES = 4096,
    LOG_INDEX_BYTES = 32768,
    MAX_LOG_PAGES = 256,
    USUAL_ROW_BYTES = 64,
    STEPS_PER_LOOK_AT_CLOCK = 10000,
};

/* Time follows the ids only roughly, and not at all when the clock is set. So each block of 1024
 * ids has its span of time, which finds a stretch without an index or a sort. */
static const char schema[] =
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL, duration_s REAL, frequency_hz REAL,"
    " bandwidth_hz REAL, peak_dbfs REAL, peak_hz REAL, snr_db REAL, truncated INTEGER, rules TEXT);"
    "CREATE TABLE spans (block INTEGER PRIMARY KEY, from_time REAL, to_time REAL);"
    "CREATE TABLE counter (next_id INTEGER);"
    "INSERT INTO counter VALUES (1);";

struct event_database {
    sqlite3 *db;
    bool is_checked;
    struct event_database_facts facts;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool refuse_damaged(struct error *err)
{
    return error_set(err, ERROR_INVALID,
                     "the file of events is damaged, and is left as it is; move it away to start "
                     "a new one");
}

static bool fail(sqlite3 *db, struct error *err)
{
    int code = sqlite3_errcode(db);
    /* The statements are fixed, so a plain error means a missing table or column. */
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return refuse_damaged(err);
    return error_set(err, ERROR_SYSTEM, "cannot use the file of events: %s", sqlite3_errstr(code));
}

G_GNUC_PRINTF(3, 4) static bool run(sqlite3 *db, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(db, err);
}

static bool prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, struct error *err)
{
    return sqlite3_prepare_v2(db, sql, -1, statement, NULL) == SQLITE_OK || fail(db, err);
}

static bool ask(sqlite3 *db, const char *sql, uint64_t *number, struct error *err)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!prepare(db, sql, &statement, err))
        return false;
    if (sqlite3_step(statement) != SQLITE_ROW)
        return fail(db, err);
    *number = (uint64_t)sqlite3_column_int64(statement, 0);
    return true;
}

static bool accept_format(sqlite3 *db, struct error *err)
{
    uint64_t application = 0, version = 0, tables = 0;
    if (!ask(db, "PRAGMA application_id", &application, err) ||
        !ask(db, "PRAGMA user_version", &version, err))
        return false;
    if (application == APPLICATION_ID && version > FORMAT_VERSION)
        return error_set(err, ERROR_INVALID,
                         "the file of events is from a newer spectrumd (format %u, not %d), and is "
                         "left as it is",
                         (unsigned)version, FORMAT_VERSION);
    if (application == APPLICATION_ID)
        return true;
    if (!ask(db, "SELECT count(*) FROM sqlite_master", &tables, err))
        return false;
    if (application || version || tables)
        return refuse_damaged(err);
    return run(db, err,
               "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN; %s"
               "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
               PAGE_BYTES, schema, APPLICATION_ID, FORMAT_VERSION);
}

struct event_database *event_database_open(const char *path, struct error *err)
{
    struct event_database *database = g_new0(struct event_database, 1);
    bool ok = sqlite3_open(path, &database->db) == SQLITE_OK || fail(database->db, err);
    sqlite3 *db = database->db;
    if (ok) {
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        /* SQLite can read from a read-only disk only if the log's files are there already. */
        sqlite3_file_control(db, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    }
    if (ok && accept_format(db, err) &&
        run(db, err,
            "PRAGMA cache_size = -128; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
            "PRAGMA temp_store = MEMORY") &&
        ask(db,
            "SELECT max(ifnull((SELECT next_id FROM counter), 1),"
            " ifnull((SELECT max(id) FROM events), 0) + 1)",
            &database->facts.next_id, err))
        return database;
    event_database_close(database);
    return NULL;
}

void event_database_close(struct event_database *database)
{
    if (database)
        sqlite3_close(database->db);
    g_free(database);
}

/* Closing would otherwise move the log into a file that has proved to be damaged. */
static bool settle(struct event_database *database, bool ok, const struct error *err)
{
    sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                      !database->is_checked || (!ok && err->code == ERROR_INVALID), NULL);
    return ok;
}

static bool measure(struct event_database *database, struct error *err)
{
    return ask(database->db,
               "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
               &database->facts.bytes, err);
}

static int is_past(void *deadline_s)
{
    return clock_monotonic_s() > *(_Atomic double *)deadline_s;
}

bool event_database_check(struct event_database *database, _Atomic double *deadline_s,
                          struct error *err)
{
    if (database->is_checked)
        return true;
    sqlite3 *db = database->db;
    uint64_t is_sound = false;
    sqlite3_progress_handler(db, STEPS_PER_LOOK_AT_CLOCK, is_past, (void *)deadline_s);
    database->is_checked =
        ask(db, "SELECT quick_check = 'ok' FROM pragma_quick_check", &is_sound, err) &&
        (is_sound || refuse_damaged(err)) &&
        ask(db, "SELECT count(*) FROM events", &database->facts.count, err) &&
        measure(database, err);
    sqlite3_progress_handler(db, 0, NULL, NULL);
    return settle(database, database->is_checked, err);
}

bool event_database_is_read_only(const struct event_database *database)
{
    return sqlite3_db_readonly(database->db, "main") == 1;
}

struct event_database_facts event_database_facts(const struct event_database *database)
{
    return database->facts;
}

static bool insert(sqlite3 *db, const GQueue *records, struct error *err)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!prepare(db, "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 &statement, err))
        return false;
    for (const GList *link = records->head; link; link = link->next) {
        const struct event_record *record = link->data;
        const struct event *event = &record->event;
        /* Whole numbers take half the room. */
        const double values[] = {(double)record->id,         event->time_s,
                                 event->duration_s,          round(event->frequency_hz),
                                 round(event->bandwidth_hz), event->peak_dbfs,
                                 round(event->peak_hz),      event->snr_db,
                                 event->is_truncated};
        int column = 1;
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            sqlite3_bind_double(statement, column++, values[i]);
        sqlite3_bind_text(statement, column, record->rules, -1, SQLITE_STATIC);
        if (sqlite3_step(statement) != SQLITE_DONE)
            return fail(db, err);
        sqlite3_reset(statement);
    }
    const struct event_record *first = records->head ? records->head->data : NULL;
    return !first ||
           run(db, err,
               "REPLACE INTO spans SELECT id >> 10, min(time), max(time + duration_s) FROM events"
               " WHERE id >= (%" G_GUINT64_FORMAT " >> 10) << 10 GROUP BY 1",
               first->id);
}

static bool drop_oldest(sqlite3 *db, uint64_t max_pages, uint64_t *count, struct error *err)
{
    for (uint64_t pages = 0, free_pages = 0;;) {
        if (!ask(db, "PRAGMA page_count", &pages, err) ||
            !ask(db, "PRAGMA freelist_count", &free_pages, err))
            return false;
        if (pages <= max_pages)
            return true;
        if (pages - free_pages <= max_pages || *count == 0)
            return run(db, err, "PRAGMA incremental_vacuum(%" G_GUINT64_FORMAT ")",
                       pages - max_pages);
        /* A little more than needed, so that this is seldom. */
        uint64_t excess_pages = pages - free_pages - max_pages + max_pages / 256;
        if (!run(db, err,
                 "DELETE FROM spans WHERE block < (SELECT min(id) >> 10 FROM events);"
                 "DELETE FROM events WHERE id IN"
                 " (SELECT id FROM events ORDER BY id LIMIT %" G_GUINT64_FORMAT ")",
                 excess_pages * (PAGE_BYTES / USUAL_ROW_BYTES) / 2))
            return false;
        uint64_t deleted = (uint64_t)sqlite3_changes(db);
        *count -= deleted ? MIN(deleted, *count) : *count;
    }
}

bool event_database_write(struct event_database *database, const GQueue *records, uint64_t next_id,
                          double quota_bytes, struct error *err)
{
    sqlite3 *db = database->db;
    /* The log and its index count against the quota. The log passes its limit by one write. */
    uint64_t quota_pages = (uint64_t)(quota_bytes - LOG_INDEX_BYTES) / PAGE_BYTES;
    int log_pages = (int)MIN(quota_pages / 8, MAX_LOG_PAGES);
    uint64_t count = database->facts.count + records->length;
    bool ok = run(db, err,
                  "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = %d;"
                  "PRAGMA journal_size_limit = %d; BEGIN IMMEDIATE",
                  log_pages, log_pages * PAGE_BYTES) &&
              insert(db, records, err) &&
              (next_id == database->facts.next_id ||
               run(db, err, "UPDATE counter SET next_id = %" G_GUINT64_FORMAT, next_id)) &&
              drop_oldest(db, quota_pages - 2 * (uint64_t)log_pages, &count, err) &&
              measure(database, err) && run(db, err, "COMMIT");
    if (ok) {
        database->facts.count = count;
        database->facts.next_id = next_id;
    } else {
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    }
    return settle(database, ok, err);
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

bool event_database_read(struct event_database *database, const struct event_query *query,
                         event_visitor *visit, void *context, struct error *err)
{
    const char *order = query->is_newest_first ? "DESC" : "ASC";
    g_autofree char *sql = g_strdup_printf(
        "SELECT events.* FROM spans CROSS JOIN events"
        " WHERE block BETWEEN ?1 >> 10 AND ?2 >> 10 AND to_time > ?3 AND from_time < ?4"
        " AND id BETWEEN block << 10 AND (block << 10) + 1023"
        " AND (?8 IS NULL OR instr(rules, ?8))"
        " AND frequency_hz + bandwidth_hz > ?5 AND frequency_hz - bandwidth_hz < ?6"
        " AND snr_db >= ?7 ORDER BY block %s, id %s",
        order, order);
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (!prepare(database->db, sql, &statement, err))
        return settle(database, false, err);
    const double values[] = {(double)query->after, (double)query->before, query->from_s,
                             query->to_s,          query->band.start_hz,  query->band.stop_hz,
                             query->min_snr_db};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        sqlite3_bind_double(statement, (int)i + 1, values[i]);
    /* Looking for the quoted name spares parsing the rules of every event. */
    g_autoptr(cJSON) rule = query->rule ? cJSON_CreateString(query->rule) : NULL;
    if (rule)
        sqlite3_bind_text(statement, G_N_ELEMENTS(values) + 1, cJSON_PrintUnformatted(rule), -1,
                          cJSON_free);

    int result;
    while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
        struct event_record record = read_row(statement);
        if (!visit(context, &record))
            return true;
    }
    return result == SQLITE_DONE || settle(database, fail(database->db, err), err);
}

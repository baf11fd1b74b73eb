#include "features/alerts/alert_log.h"

#include <math.h>

#include "base/clock.h"
#include "features/alerts/alert.h"
#include "http/rate_limit.h"
#include "storage/batch_writer.h"

static const struct database_migration migrations[] = {
    {.sql = "CREATE TABLE alerts (id INTEGER PRIMARY KEY, json TEXT NOT NULL);"
            "CREATE TABLE destinations (key TEXT PRIMARY KEY, delivered_id INTEGER NOT NULL)"}};

static const struct database_schema schema = {.name = "alerts",
                                              .application_id = 0x5370416c, /* "SpAl" */
                                              .migrations = migrations,
                                              .format = G_N_ELEMENTS(migrations),
                                              .max_log_bytes = 1 << 18};

/* A rule on a busy band must not wear out an SD card: past so many changes in an hour, its alerts
 * and the destinations' progress wait to be written together. */
static const unsigned prompt_changes = 120;
static const double prompt_period_s = 3600, routine_delay_s = 60;

struct position {
    char *key;
    uint64_t delivered_id, lost;
};

struct alert_log {
    struct batch_writer *writer;
    size_t position_count;

    pthread_mutex_t mutex;
    GQueue alerts; /* oldest first */
    size_t rule_count;
    uint64_t last_id;
    struct position *positions;
    struct rate_limit changes;
};

/* ---- The file ---- */

/* Adds an alert or, without JSON, removes one. Every batch also writes the positions. */
struct change {
    uint64_t id;
    char json[];
};

static void store(struct alert_log *log, uint64_t id, const char *json, bool is_urgent)
{
    is_urgent |= rate_limit_count(&log->changes, prompt_changes, prompt_period_s,
                                  clock_monotonic_s()) == RATE_ALLOWED;
    struct change *change = g_malloc(sizeof *change + strlen(json) + 1);
    change->id = id;
    memcpy(change->json, json, strlen(json) + 1);
    batch_writer_add(log->writer, change, is_urgent ? 0 : routine_delay_s);
}

static void run_with_text(struct database *db, const char *sql, uint64_t number, const char *text)
{
    sqlite3_stmt *statement = database_query(db, sql, VALUES((int64_t)number));
    sqlite3_bind_text(statement, 2, text, -1, SQLITE_TRANSIENT);
    database_finish(db, statement);
}

static bool write_batch(void *context, struct database *db, const struct batch *batch)
{
    struct alert_log *log = context;
    for (guint i = 0; i < batch->items->len; i++) {
        const struct change *change = batch->items->pdata[i];
        if (*change->json)
            run_with_text(db, "REPLACE INTO alerts VALUES (?1, ?2)", change->id, change->json);
        else
            database_run(db, "DELETE FROM alerts WHERE id = ?1", VALUES((int64_t)change->id));
    }
    /* For removals that were lost while the disk was full. */
    database_run(db,
                 "DELETE FROM alerts WHERE id <= (SELECT id FROM alerts ORDER BY id DESC"
                 " LIMIT 1 OFFSET ?1)",
                 VALUES(ALERT_LOG_MAX));
    database_run(db, "DELETE FROM destinations", NO_VALUES);
    for (size_t i = 0; i < log->position_count; i++)
        run_with_text(db, "REPLACE INTO destinations VALUES (?2, ?1)",
                      alert_log_backlog(log, i).delivered_id, log->positions[i].key);
    return false;
}

static void summarize(struct database *db G_GNUC_UNUSED, void *summary G_GNUC_UNUSED)
{
}

static bool is_whole(const cJSON *alert, int64_t id)
{
    return cJSON_IsString(cJSON_GetObjectItem(alert, "text")) &&
           cJSON_IsString(cJSON_GetObjectItem(alert, "receiver")) && id > 0 &&
           cJSON_GetNumberValue(cJSON_GetObjectItem(alert, "id")) == (double)id;
}

static void load_alerts(struct alert_log *log, struct database *db)
{
    sqlite3_stmt *rows = database_query(db, "SELECT id, json FROM alerts ORDER BY id DESC LIMIT ?1",
                                        VALUES(ALERT_LOG_MAX));
    while (database_next(db, rows)) {
        const char *text = (const char *)sqlite3_column_text(rows, 1);
        struct error ignored;
        g_autoptr(cJSON) alert = text ? json_parse(text, strlen(text), &ignored) : NULL;
        if (!is_whole(alert, sqlite3_column_int64(rows, 0)))
            continue;
        log->last_id = MAX(log->last_id, alert_id(alert));
        log->rule_count += alert_is_of_rule(alert);
        g_queue_push_head(&log->alerts, g_steal_pointer(&alert));
    }
}

/* Returns whether the file has other destinations than these. */
static bool load_positions(struct alert_log *log, struct database *db)
{
    for (size_t i = 0; i < log->position_count; i++)
        log->positions[i].delivered_id = log->last_id;
    size_t stored = 0, found = 0;
    sqlite3_stmt *rows =
        db ? database_query(db, "SELECT key, delivered_id FROM destinations", NO_VALUES) : NULL;
    for (; db && database_next(db, rows); stored++)
        for (size_t i = 0; i < log->position_count; i++)
            if (g_strcmp0(log->positions[i].key, (const char *)sqlite3_column_text(rows, 0)) == 0) {
                log->positions[i].delivered_id =
                    MIN((uint64_t)sqlite3_column_int64(rows, 1), log->last_id);
                found++;
            }
    /* Without a file there is no alert yet, and the first brings the positions along. */
    return db && (found != stored || found != log->position_count);
}

struct alert_log *alert_log_open(const char *folder, const char *const *keys, struct error *err)
{
    struct alert_log *log = g_new0(struct alert_log, 1);
    log->position_count = g_strv_length((char **)keys);
    log->positions = g_new0(struct position, log->position_count);
    for (size_t i = 0; i < log->position_count; i++)
        log->positions[i].key = g_strdup(keys[i]);

    struct database *db = database_open_reader(&schema, folder);
    if (db)
        load_alerts(log, db);
    bool has_other_destinations = load_positions(log, db);
    database_close(db);

    log->writer = batch_writer_create(
        &(struct batch_writer_config){&schema, folder, .quota_bytes = 16 << 20,
                                      .queue = {4 * ALERT_LOG_MAX, QUEUE_DROP_OLDEST, g_free},
                                      .full_batch = ALERT_LOG_MAX, .summary_bytes = 1,
                                      .summarize = summarize, .write = write_batch, .context = log},
        err);
    if (!log->writer)
        g_clear_pointer(&log, alert_log_destroy);
    else if (has_other_destinations)
        store(log, 0, "", true);
    return log;
}

void alert_log_close(struct alert_log *log)
{
    batch_writer_close(log->writer);
}

void alert_log_destroy(struct alert_log *log)
{
    batch_writer_destroy(log->writer);
    g_queue_clear_full(&log->alerts, (GDestroyNotify)cJSON_Delete);
    for (size_t i = 0; i < log->position_count; i++)
        g_free(log->positions[i].key);
    g_free(log->positions);
    g_free(log);
}

struct error alert_log_error(struct alert_log *log)
{
    return batch_writer_get_status(log->writer, NULL).error;
}

/* ---- The list ---- */

static void evict(struct alert_log *log)
{
    GList *link = log->alerts.head;
    while (2 * log->rule_count > ALERT_LOG_MAX && !alert_is_of_rule(link->data))
        link = link->next;
    g_autoptr(cJSON) alert = link->data;
    g_queue_delete_link(&log->alerts, link);
    log->rule_count -= alert_is_of_rule(alert);
    for (size_t i = 0; i < log->position_count; i++)
        log->positions[i].lost += log->positions[i].delivered_id < alert_id(alert);
    store(log, alert_id(alert), "", false);
}

void alert_log_add(struct alert_log *log, cJSON *alert)
{
    pthread_mutex_lock(&log->mutex);
    /* From the clock, so that no id comes again after the file is lost. */
    log->last_id = MAX(log->last_id + 1, (uint64_t)(clock_utc_s() * 1000));
    cJSON_AddNumberToObject(alert, "id", (double)log->last_id);
    g_queue_push_tail(&log->alerts, alert);
    log->rule_count += alert_is_of_rule(alert);
    if (log->alerts.length > ALERT_LOG_MAX)
        evict(log);
    g_autofree char *text = cJSON_PrintUnformatted(alert);
    store(log, log->last_id, text, !alert_is_of_rule(alert));
    pthread_mutex_unlock(&log->mutex);
}

static bool matches(const cJSON *alert, const struct alert_query *query)
{
    return alert_id(alert) > query->after &&
           (!query->receiver ||
            g_str_equal(cJSON_GetObjectItem(alert, "receiver")->valuestring, query->receiver));
}

cJSON *alert_log_list(struct alert_log *log, struct alert_query query)
{
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&log->mutex);
    for (GList *link = query.is_oldest_first ? log->alerts.head : log->alerts.tail;
         link && query.limit > 0; link = query.is_oldest_first ? link->next : link->prev) {
        if (!matches(link->data, &query))
            continue;
        cJSON *copy = cJSON_Duplicate(link->data, true);
        if (!query.has_identity) {
            cJSON_DeleteItemFromObject(copy, "identity");
            cJSON_AddNullToObject(copy, "identity");
        }
        cJSON_AddItemToArray(list, copy);
        query.limit--;
    }
    pthread_mutex_unlock(&log->mutex);
    return list;
}

struct alert_backlog alert_log_backlog(struct alert_log *log, size_t destination)
{
    pthread_mutex_lock(&log->mutex);
    const struct position *position = &log->positions[destination];
    struct alert_backlog backlog = {position->delivered_id, .lost = position->lost};
    for (GList *link = log->alerts.tail; link && alert_id(link->data) > backlog.delivered_id;
         link = link->prev)
        backlog.waiting++;
    pthread_mutex_unlock(&log->mutex);
    return backlog;
}

void alert_log_mark_delivered(struct alert_log *log, size_t destination, uint64_t id)
{
    pthread_mutex_lock(&log->mutex);
    log->positions[destination].delivered_id = MAX(log->positions[destination].delivered_id, id);
    store(log, 0, "", false);
    pthread_mutex_unlock(&log->mutex);
}

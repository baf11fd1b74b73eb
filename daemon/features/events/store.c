#include "features/events/store.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/json.h"
#include "storage/batch_writer.h"

enum {
    BATCH_S = 3,
    /* Ids are announced before they are written, so the file's counter runs ahead of them. */
    RESERVED_IDS = 4 * EVENT_STORE_MAX_WAITING,
    TYPICAL_ROW_BYTES = 160,
    HOUR_SHARES = 4,
    MAX_EVICTED_ROWS = 1024, /* in one step */
};

struct event_store {
    char *folder;
    struct batch_writer *writer;
    pthread_mutex_t mutex; /* keeps the writer's queue in the order of the ids */
    uint64_t next_id, newest_id;
    uint64_t numbered; /* records that came with their ids */
};

struct summary {
    uint64_t count, bytes;
    uint64_t next_id; /* the file's counter */
    bool is_reserved; /* this store set the counter */
};

/* Must work on every format, since ids are given out before a migration has finished. */
static uint64_t file_next_id(struct database *db)
{
    return (uint64_t)database_run(db,
                                  "SELECT max(ifnull((SELECT next_id FROM counter), 1),"
                                  " ifnull((SELECT max(id) FROM events), 0) + 1)",
                                  NO_VALUES);
}

/* By ascending id. */
static void insert_records(struct database *db, const GPtrArray *records)
{
    if (records->len == 0)
        return;
    for (guint i = 0; i < records->len; i++)
        event_row_insert(db, records->pdata[i]);
    const struct event_record *first = records->pdata[0];
    database_run(db,
                 "REPLACE INTO spans SELECT id >> 10, min(time), max(time + duration_s) FROM events"
                 " WHERE id >= (? >> 10) << 10 GROUP BY 1",
                 VALUES((int64_t)first->id));
}

/* Aims at half of the excess, so that long rows do not make it overshoot far. */
static bool evict(void *context, struct database *db, int64_t excess_bytes)
{
    uint64_t *count = context, deleted = 0;
    int64_t rows = MIN(excess_bytes / TYPICAL_ROW_BYTES / 2, MAX_EVICTED_ROWS);
    sqlite3_stmt *busiest =
        database_query(db, "SELECT hour, first_id, max(count) FROM hours", NO_VALUES);
    bool is_noisy = database_next(db, busiest) &&
                    (uint64_t)sqlite3_column_int64(busiest, 2) * HOUR_SHARES > *count;
    int64_t hour = sqlite3_column_int64(busiest, 0), first_id = sqlite3_column_int64(busiest, 1);
    database_finish(db, busiest);
    sqlite3_stmt *deletion = database_query(
        db,
        "DELETE FROM events WHERE id IN (SELECT id FROM events WHERE id >= ?1"
        " AND (NOT ?2 OR " EVENT_HOUR("") " = ?3) ORDER BY id LIMIT ?4) RETURNING id",
        VALUES(is_noisy ? first_id : 0, is_noisy, hour, rows));
    int64_t low = INT64_MAX, high = 0;
    for (; database_next(db, deletion); deleted++) {
        low = MIN(low, sqlite3_column_int64(deletion, 0));
        high = MAX(high, sqlite3_column_int64(deletion, 0));
    }
    database_run(db,
                 "DELETE FROM spans WHERE block BETWEEN ?1 >> 10 AND ?2 >> 10 AND NOT EXISTS"
                 " (SELECT 1 FROM events WHERE id BETWEEN block << 10 AND (block << 10) + 1023)",
                 VALUES(low, high));
    database_run(db, "DELETE FROM hours WHERE count <= 0 OR (?1 AND hour = ?2)",
                 VALUES(is_noisy && deleted == 0, hour));
    *count -= MIN(deleted, *count);
    return deleted > 0 || is_noisy;
}

struct event_query event_query_all(void)
{
    return (struct event_query){.before = EVENT_ID_LIMIT,
                                .from_s = -INFINITY,
                                .to_s = INFINITY,
                                .band = {-INFINITY, INFINITY},
                                .min_snr_db = -INFINITY,
                                .max_duration_s = INFINITY};
}

static bool has_rule(const struct event_record *record, const char *rule)
{
    struct error ignored;
    g_autoptr(cJSON) names = json_parse(record->rules, strlen(record->rules), &ignored);
    for (const cJSON *name = cJSON_IsArray(names) ? names->child : NULL; name; name = name->next)
        if (g_strcmp0(cJSON_GetStringValue(name), rule) == 0)
            return true;
    return false;
}

bool event_query_matches(const struct event_query *query, const struct event_record *record)
{
    const struct event *event = &record->event;
    return (MAX(record->capture, record->channel_capture) >= query->min_capture ||
            record->is_recorded) &&
           event->time_s + event->duration_s > query->from_s && event->time_s < query->to_s &&
           event->frequency_hz + event->bandwidth_hz / 2 > query->band.start_hz &&
           event->frequency_hz - event->bandwidth_hz / 2 < query->band.stop_hz &&
           event->snr_db >= query->min_snr_db && event->duration_s >= query->min_duration_s &&
           event->duration_s <= query->max_duration_s &&
           (!query->modulation || record->findings.modulation == query->modulation) &&
           (!query->coding || record->findings.coding == query->coding) &&
           !(record->messages ? query->needs_no_messages : query->needs_messages) &&
           (!query->emitter || event_labeller_resolve(query->labeller, record) ==
                                   event_labeller_canonical(query->labeller, query->emitter)) &&
           (!query->rule || (record->rules && has_rule(record, query->rule)));
}

static bool matches(const struct event_query *query, const struct event_record *record)
{
    return record->id > query->after && record->id < query->before &&
           event_query_matches(query, record);
}

/* A coarse filter: matches has the exact rule. */
#define CONDITIONS                                                                                 \
    " AND (?8 IS NULL OR instr(rules, ?8))"                                                        \
    " AND frequency_hz + bandwidth_hz > ?5 AND frequency_hz - bandwidth_hz < ?6"                   \
    " AND snr_db >= ?7 AND (NOT ?9 OR modulation = ?9) AND (NOT ?10 OR coding = ?10)"              \
    " AND (NOT ?11 OR messages NOT NULL)"                                                          \
    " AND (NOT ?13 OR ifnull(capture, id) >= ?13 OR channel_capture >= ?13 OR recorded)"

#define SELECT_BY_TIME(order)                                                                      \
    "SELECT events.* FROM spans CROSS JOIN events"                                                 \
    " WHERE block BETWEEN ?1 >> 10 AND ?2 >> 10 AND to_time > ?3 AND from_time < ?4"               \
    " AND id BETWEEN block << 10 AND (block << 10) + 1023" CONDITIONS " ORDER BY block " order     \
    ", id " order

/* With a limit, SQLite reads no more than so many rows of each label. */
#define SELECT_BY_LABEL(order)                                                                     \
    "SELECT * FROM events WHERE emitter IN (SELECT value FROM json_each(?12))"                     \
    " AND id > ?1 AND id < ?2 AND time + duration_s > ?3 AND time < ?4" CONDITIONS                 \
    " ORDER BY id " order " LIMIT 256"

static sqlite3_stmt *select_rows(struct database *db, const char *sql,
                                 const struct event_query *query)
{
    sqlite3_stmt *rows =
        database_query(db, sql, VALUES((int64_t)query->after, (int64_t)query->before));
    const double values[] = {query->from_s, query->to_s, query->band.start_hz, query->band.stop_hz,
                             query->min_snr_db};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        sqlite3_bind_double(rows, 3 + (int)i, values[i]);
    /* Looking for the quoted name spares parsing the rules of every event. */
    g_autoptr(cJSON) rule = query->rule ? cJSON_CreateString(query->rule) : NULL;
    if (rule)
        sqlite3_bind_text(rows, 8, cJSON_PrintUnformatted(rule), -1, cJSON_free);
    sqlite3_bind_int(rows, 9, query->modulation);
    sqlite3_bind_int(rows, 10, query->coding);
    sqlite3_bind_int(rows, 11, query->needs_messages);
    sqlite3_bind_int64(rows, 13, (int64_t)query->min_capture);
    return rows;
}

/* Returns false if the visitor stopped it. Moves the query's ids past the rows. */
static bool visit_rows(struct database *db, sqlite3_stmt *rows, struct event_query *query,
                       event_visitor *visit, void *context)
{
    while (database_next(db, rows)) {
        struct event_record record = event_row_read(rows);
        if (record.id <= query->after || record.id >= query->before)
            continue;
        if (event_query_matches(query, &record) && !visit(context, &record))
            return false;
        *(query->is_newest_first ? &query->before : &query->after) = record.id;
    }
    return true;
}

/* As a JSON array, which the caller frees. */
static char *list_labels(const struct event_query *query)
{
    g_autoptr(GArray) labels = event_labeller_labels(
        query->labeller, event_labeller_canonical(query->labeller, query->emitter));
    GString *text = g_string_new("[");
    for (guint i = 0; i < labels->len; i++)
        g_string_append_printf(text, "%s%" PRIu64, i ? "," : "",
                               g_array_index(labels, uint64_t, i));
    return g_string_free(g_string_append_c(text, ']'), false);
}

/* Returns false if the visitor stopped it. */
static bool visit_file(struct database *db, struct event_query query, event_visitor *visit,
                       void *context)
{
    static const char *const by_time[] = {SELECT_BY_TIME("ASC"), SELECT_BY_TIME("DESC")};
    static const char *const by_label[] = {SELECT_BY_LABEL("ASC"), SELECT_BY_LABEL("DESC")};
    if (!query.emitter)
        return visit_rows(db, select_rows(db, by_time[query.is_newest_first], &query), &query,
                          visit, context);
    g_autofree char *labels = list_labels(&query);
    for (uint64_t ids_left = 0; ids_left != query.before - query.after;) {
        ids_left = query.before - query.after;
        sqlite3_stmt *rows = select_rows(db, by_label[query.is_newest_first], &query);
        sqlite3_bind_text(rows, 12, g_strdup(labels), -1, g_free);
        if (!visit_rows(db, rows, &query, visit, context))
            return false;
    }
    return true;
}

static void summarize(struct database *db, void *summary)
{
    *(struct summary *)summary =
        db ? (struct summary){.count = (uint64_t)database_run(db, "SELECT count(*) FROM events",
                                                              NO_VALUES),
                              .bytes = (uint64_t)database_bytes(db),
                              .next_id = file_next_id(db)}
           : (struct summary){0};
}

uint64_t event_store_next_id(struct event_store *store, uint64_t min_id)
{
    pthread_mutex_lock(&store->mutex);
    uint64_t next_id = store->next_id = MAX(store->next_id, min_id);
    pthread_mutex_unlock(&store->mutex);
    return next_id;
}

static void reserve_ids(struct event_store *store, struct database *db, const struct batch *batch)
{
    struct summary *summary = batch->summary;
    /* The file may have been replaced since the start, by one that has counted further. */
    uint64_t next_id = event_store_next_id(store, summary->is_reserved ? 0 : summary->next_id);
    bool runs_short = batch->items->len > 0 && summary->next_id < next_id + RESERVED_IDS / 2;
    if (!runs_short && !batch->is_last)
        return;
    summary->next_id = batch->is_last ? next_id : next_id + RESERVED_IDS;
    summary->is_reserved = true;
    database_run(db, "UPDATE counter SET next_id = ?1 WHERE next_id IS NOT ?1",
                 VALUES((int64_t)summary->next_id));
}

static bool write_events(void *store, struct database *db, const struct batch *batch)
{
    struct summary *summary = batch->summary;
    reserve_ids(store, db, batch);
    insert_records(db, batch->items);
    summary->count += batch->items->len;
    bool has_more = database_enforce_quota(db, batch->quota_bytes, evict, &summary->count);
    summary->bytes = (uint64_t)database_bytes(db);
    return has_more;
}

static void *copy_record(void *record)
{
    return event_record_copy(record);
}

/* For when the file cannot count the ids: the clock keeps them from being used twice. */
static uint64_t id_from_clock(void)
{
    return (uint64_t)(clock_utc_s() * 1000);
}

static uint64_t read_next_id(const char *folder, uint64_t *newest_id)
{
    g_autofree char *path = database_path(&events_schema, folder);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return 0;
    struct database *db = database_open(&events_schema, folder, 1);
    uint64_t next_id = database_format(db) > 0 ? file_next_id(db) : 0;
    if (next_id)
        *newest_id = (uint64_t)database_run(db, "SELECT max(id) FROM events", NO_VALUES);
    if (!database_is_ok(db))
        next_id = id_from_clock();
    database_close(db);
    return next_id;
}

struct event_store *event_store_open(const char *folder, double quota_bytes, uint64_t first_id,
                                     struct error *err)
{
    struct event_store *store = g_new(struct event_store, 1);
    *store = (struct event_store){.folder = g_strdup(folder), .next_id = first_id};
    event_store_next_id(store, read_next_id(folder, &store->newest_id));
    struct batch_writer_config config = {.schema = &events_schema,
                                         .folder = folder,
                                         .quota_bytes = (int64_t)quota_bytes,
                                         .is_eager = true,
                                         .queue = {.capacity = EVENT_STORE_MAX_WAITING,
                                                   .overflow = QUEUE_DROP_OLDEST,
                                                   .free_item = g_free},
                                         .full_batch = EVENT_STORE_MAX_WAITING / 8,
                                         .copy_item = copy_record,
                                         .summary_bytes = sizeof(struct summary),
                                         .summarize = summarize,
                                         .write = write_events,
                                         .context = store};
    store->writer = batch_writer_create(&config, err);
    if (!store->writer)
        g_clear_pointer(&store, event_store_destroy);
    else if (batch_writer_get_status(store->writer, NULL).error.code != ERROR_NONE)
        event_store_next_id(store, id_from_clock());
    return store;
}

void event_store_close(struct event_store *store)
{
    batch_writer_close(store->writer);
}

void event_store_destroy(struct event_store *store)
{
    if (!store)
        return;
    batch_writer_destroy(store->writer);
    g_free(store->folder);
    g_free(store);
}

void event_store_set_quota(struct event_store *store, double quota_bytes)
{
    batch_writer_set_quota(store->writer, (int64_t)quota_bytes);
}

void event_store_add(struct event_store *store, struct event_record *record)
{
    struct summary summary;
    batch_writer_get_status(store->writer, &summary);
    pthread_mutex_lock(&store->mutex);
    record->id = store->newest_id = store->next_id++;
    batch_writer_add(store->writer, event_record_copy(record),
                     record->id < summary.next_id ? BATCH_S : 0);
    pthread_mutex_unlock(&store->mutex);
}

bool event_store_add_numbered(struct event_store *store, const struct event_record *record)
{
    struct batch_writer_status status = batch_writer_get_status(store->writer, NULL);
    pthread_mutex_lock(&store->mutex);
    bool has_room = !status.error.code &&
                    store->numbered < status.written + status.dropped + EVENT_STORE_MAX_WAITING;
    if (has_room) {
        store->numbered++;
        store->newest_id = record->id;
        batch_writer_add(store->writer, event_record_copy(record), BATCH_S);
    }
    pthread_mutex_unlock(&store->mutex);
    return has_room;
}

uint64_t event_store_newest_id(struct event_store *store)
{
    pthread_mutex_lock(&store->mutex);
    uint64_t newest_id = store->newest_id;
    pthread_mutex_unlock(&store->mutex);
    return newest_id;
}

/* Returns false if the visitor stopped it. */
static bool visit_pending(const GPtrArray *records, const struct event_query *query,
                          event_visitor *visit, void *context)
{
    for (guint i = 0; i < records->len; i++) {
        const struct event_record *record =
            records->pdata[query->is_newest_first ? records->len - 1 - i : i];
        if (matches(query, record) && !visit(context, record))
            return false;
    }
    return true;
}

bool event_store_list(struct event_store *store, const struct event_query *query,
                      event_visitor *visit, void *context, struct error *err)
{
    if (!batch_writer_check_file(store->writer, err))
        return false;
    g_autoptr(GPtrArray) pending = batch_writer_pending(store->writer);
    /* The pending events may be written meanwhile, and must not come twice. */
    struct event_query older = *query;
    if (pending->len > 0)
        older.before = MIN(older.before, ((struct event_record *)pending->pdata[0])->id);

    struct database *db = database_open_reader(&events_schema, store->folder);
    bool wants_more = !query->is_newest_first || visit_pending(pending, query, visit, context);
    if (wants_more && db)
        wants_more = visit_file(db, older, visit, context);
    if (wants_more && !query->is_newest_first)
        visit_pending(pending, query, visit, context);
    bool ok = !db || database_check(db, err);
    database_close(db);
    if (!ok)
        err->code = ERROR_DEVICE;
    return ok;
}

struct event_store_status event_store_get_status(struct event_store *store)
{
    struct summary summary;
    struct batch_writer_status status = batch_writer_get_status(store->writer, &summary);
    return (struct event_store_status){summary.count, summary.bytes, status.dropped, status.error};
}

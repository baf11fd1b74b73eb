#include "features/measure/store.h"

#include <string.h>

enum {
    TRACES = 3,
    MAX_WAITING_BYTES = 128 << 20,
};

static const struct database_migration migrations[] = {
    {.sql = "CREATE TABLE integrations (key TEXT PRIMARY KEY, repeat INTEGER, state INTEGER,"
            " parts INTEGER, bins INTEGER, name TEXT, reason TEXT, seconds REAL, done_s REAL,"
            " deleted REAL, time REAL, start_hz REAL, bin_hz REAL, noise_bandwidth_hz REAL,"
            " gain_db REAL, calibration_db REAL);"
            "CREATE TABLE parts (key TEXT, part INTEGER, ffts INTEGER, flags INTEGER,"
            " duration_s REAL, sample_rate_hz REAL, time REAL, start_hz REAL, bin_hz REAL,"
            " noise_bandwidth_hz REAL, gain_db REAL, calibration_db REAL, holes BLOB, traces BLOB,"
            " PRIMARY KEY (key, part))"},
};

static const struct database_schema schema = {.name = "measurements",
                                              .application_id = 0x53704d65, /* "SpMe" */
                                              .migrations = migrations,
                                              .format = G_N_ELEMENTS(migrations),
                                              .checked_table = "integrations",
                                              .max_log_bytes = 1 << 20};

/* Runs of real columns, in the order of the tables. NULL ends each. */
#define INFO_REALS(info)                                                                           \
    &(info).time_s, &(info).bins.start_hz, &(info).bins.bin_hz, &(info).noise_bandwidth_hz,        \
        &(info).gain_db, &(info).calibration_db, NULL
#define RECORD_REALS(record)                                                                       \
    (double *[])                                                                                   \
    {                                                                                              \
        &(record).seconds, &(record).done_s, &(record).deleted_s, INFO_REALS((record).info)        \
    }
#define PART_REALS(info)                                                                           \
    (double *[])                                                                                   \
    {                                                                                              \
        &(info).duration_s, &(info).sample_rate_hz, INFO_REALS(info)                               \
    }

struct store {
    char *folder;
    struct batch_writer *writer;
};

struct change {
    struct record record;
    struct part *part;
    bool is_removal;
};

static void *copy_change(void *item)
{
    part_ref(((struct change *)item)->part);
    return g_memdup2(item, sizeof(struct change));
}

static void free_change(void *item)
{
    part_unref(((struct change *)item)->part);
    g_free(item);
}

static size_t change_bytes(const void *item)
{
    const struct change *change = item;
    size_t bins = change->part ? change->part->frame->info.bins.count : 0;
    return sizeof *change + TRACES * bins * sizeof(float);
}

/* SQLite stores NAN as NULL. */
static void bind_reals(sqlite3_stmt *statement, int parameter, double *const *values)
{
    for (; *values; values++)
        sqlite3_bind_double(statement, parameter++, **values);
}

static void read_reals(sqlite3_stmt *row, int column, double *const *values)
{
    for (; *values; values++, column++)
        **values = sqlite3_column_type(row, column) == SQLITE_NULL
                       ? NAN
                       : sqlite3_column_double(row, column);
}

static void read_text(sqlite3_stmt *row, int column, char *text, size_t bytes)
{
    const char *stored = (const char *)sqlite3_column_text(row, column);
    g_strlcpy(text, stored && g_utf8_validate(stored, -1, NULL) ? stored : "", bytes);
}

/* The key is the first parameter, and `values` begins with a place for it. */
static sqlite3_stmt *query_key(struct database *db, const char *sql, const char *key,
                               struct database_values values)
{
    sqlite3_stmt *statement = database_query(db, sql, values);
    sqlite3_bind_text(statement, 1, key, -1, SQLITE_TRANSIENT);
    return statement;
}

static void write_record(struct database *db, struct record record)
{
    sqlite3_stmt *insert = query_key(
        db, "REPLACE INTO integrations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        record.key, VALUES(0, record.repeat, record.state, record.parts, record.info.bins.count));
    sqlite3_bind_text(insert, 6, record.name, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(insert, 7, record.reason, -1, SQLITE_TRANSIENT);
    bind_reals(insert, 8, RECORD_REALS(record));
    database_finish(db, insert);
}

static struct record read_record(sqlite3_stmt *row)
{
    struct record record = {.repeat = (uint32_t)sqlite3_column_int(row, 1),
                            .state = CLAMP(sqlite3_column_int(row, 2), 0, RECORD_INTERRUPTED),
                            .parts = (uint32_t)sqlite3_column_int(row, 3),
                            .info.bins.count = (uint32_t)sqlite3_column_int(row, 4)};
    read_text(row, 0, record.key, sizeof record.key);
    read_text(row, 5, record.name, sizeof record.name);
    read_text(row, 6, record.reason, sizeof record.reason);
    read_reals(row, 7, RECORD_REALS(record));
    return record;
}

static void write_part(struct database *db, const char *key, const struct part *part)
{
    struct frame_info info = part->frame->info;
    size_t count = info.bins.count, bytes = count * sizeof(float);
    float *traces = g_new(float, TRACES *count);
    memcpy(traces, part->frame->mean, bytes);
    memcpy(traces + count, part->frame->peak, bytes);
    memcpy(traces + 2 * count, part->frame_peak, bytes);
    sqlite3_stmt *insert =
        query_key(db, "REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", key,
                  VALUES(0, part->index, (int64_t)info.ffts, info.flags));
    bind_reals(insert, 5, PART_REALS(info));
    sqlite3_bind_blob64(insert, 13, info.holes.ranges, info.holes.count * sizeof *info.holes.ranges,
                        SQLITE_TRANSIENT);
    sqlite3_bind_blob64(insert, 14, traces, TRACES * bytes, g_free);
    database_finish(db, insert);
}

/* NULL if the row cannot be right. */
static struct part *read_part(sqlite3_stmt *row, uint32_t index)
{
    const char *traces = sqlite3_column_blob(row, 13);
    size_t bytes = (size_t)sqlite3_column_bytes(row, 13) / TRACES;
    size_t hole_bytes = (size_t)sqlite3_column_bytes(row, 12);
    struct frame_info info = {.ffts = (uint64_t)sqlite3_column_int64(row, 2),
                              .flags = (unsigned)sqlite3_column_int(row, 3),
                              .bins.count = (uint32_t)(bytes / sizeof(float)),
                              .holes.count = (uint32_t)(hole_bytes / sizeof *info.holes.ranges)};
    read_reals(row, 4, PART_REALS(info));
    if (bytes == 0 || bytes % sizeof(float) || hole_bytes > sizeof info.holes.ranges ||
        !(info.bins.bin_hz > 0) || !isfinite(info.bins.start_hz))
        return NULL;
    if (hole_bytes > 0)
        memcpy(info.holes.ranges, sqlite3_column_blob(row, 12), hole_bytes);
    struct part *part = part_new(index, frame_new_traces(&info));
    memcpy(part->frame->mean, traces, bytes);
    memcpy(part->frame->peak, traces + bytes, bytes);
    memcpy(part->frame_peak, traces + 2 * bytes, bytes);
    return part;
}

/* The list decides what goes, before it starts anything new. */
static bool evict_nothing(void *context G_GNUC_UNUSED, struct database *db G_GNUC_UNUSED,
                          int64_t excess_bytes G_GNUC_UNUSED)
{
    return false;
}

static bool write_changes(void *context G_GNUC_UNUSED, struct database *db,
                          const struct batch *batch)
{
    for (guint i = 0; i < batch->items->len; i++) {
        const struct change *change = batch->items->pdata[i];
        const char *key = change->record.key;
        if (change->part)
            write_part(db, key, change->part);
        if (!change->is_removal) {
            write_record(db, change->record);
            continue;
        }
        database_finish(db, query_key(db, "DELETE FROM parts WHERE key = ?", key, NO_VALUES));
        database_finish(db,
                        query_key(db, "DELETE FROM integrations WHERE key = ?", key, NO_VALUES));
    }
    return database_enforce_quota(db, batch->quota_bytes, evict_nothing, NULL);
}

static void summarize(struct database *db, void *count)
{
    *(int64_t *)count = db ? database_run(db, "SELECT count(*) FROM integrations", NO_VALUES) : 0;
}

struct store *store_open(const char *folder, int64_t quota_bytes, GArray *records,
                         struct error *err)
{
    struct batch_writer_config config = {
        .schema = &schema,
        .folder = folder,
        .quota_bytes = quota_bytes,
        .queue = {MAX_WAITING_BYTES, QUEUE_DROP_NEWEST, free_change, change_bytes},
        .full_batch = MAX_WAITING_BYTES,
        .copy_item = copy_change,
        .summary_bytes = sizeof(int64_t),
        .summarize = summarize,
        .write = write_changes};
    struct batch_writer *writer = batch_writer_create(&config, err);
    if (!writer)
        return NULL;
    struct database *db = database_open_reader(&schema, folder);
    sqlite3_stmt *rows =
        db ? database_query(db, "SELECT * FROM integrations ORDER BY time", NO_VALUES) : NULL;
    while (rows && database_next(db, rows)) {
        struct record record = read_record(rows);
        g_array_append_val(records, record);
    }
    database_close(db);
    return g_memdup2(&(struct store){g_strdup(folder), writer}, sizeof(struct store));
}

void store_close(struct store *store)
{
    batch_writer_close(store->writer);
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    batch_writer_destroy(store->writer);
    g_free(store->folder);
    g_free(store);
}

void store_put(struct store *store, const struct record *record, struct part *part)
{
    batch_writer_add(store->writer, copy_change(&(struct change){*record, part, false}), 0);
}

void store_remove(struct store *store, const struct record *record)
{
    batch_writer_add(store->writer, copy_change(&(struct change){*record, NULL, true}), 0);
}

void store_set_quota(struct store *store, int64_t quota_bytes)
{
    batch_writer_set_quota(store->writer, quota_bytes);
}

struct batch_writer_status store_get_status(struct store *store)
{
    return batch_writer_get_status(store->writer, NULL);
}

struct store_reader store_reader_open(struct store *store)
{
    GPtrArray *pending = batch_writer_pending(store->writer);
    return (struct store_reader){pending, database_open_reader(&schema, store->folder)};
}

struct part *store_reader_get(struct store_reader *reader, const char *key, uint32_t index,
                              struct error *err)
{
    for (guint i = reader->pending->len; i-- > 0;) {
        const struct change *change = reader->pending->pdata[i];
        if (change->part && change->part->index == index && g_str_equal(change->record.key, key))
            return part_ref(change->part);
    }
    struct database *db = reader->db;
    sqlite3_stmt *row =
        db ? query_key(db, "SELECT * FROM parts WHERE key = ? AND part = ?", key, VALUES(0, index))
           : NULL;
    struct part *part = row && database_next(db, row) ? read_part(row, index) : NULL;
    if (!part && (!db || database_check(db, err)))
        error_set(err, ERROR_NOT_FOUND, "part %u of the integration is not on the disk", index);
    return part;
}

void store_reader_close(struct store_reader *reader)
{
    g_clear_pointer(&reader->pending, g_ptr_array_unref);
    g_clear_pointer(&reader->db, database_close);
}

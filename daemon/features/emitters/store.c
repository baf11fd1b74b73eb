#include "features/emitters/store.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "features/emitters/presence.h"
#include "features/emitters/record.h"
#include "storage/batch_writer.h"

enum {
    KEPT_REMOVALS = 4096,
    /* More than are used between two writes, so that none is used again after a crash. */
    RESERVED_NUMBERS = 1 << 22,
    RESERVED_IDS = 100,
};

static const double urgent_s = 3, routine_s = 600, sync_timeout_s = 10;

struct emitter_store {
    struct inventory *inventory;
    struct batch_writer *writer;
    bool has_read_file;       /* or there was none */
    uint64_t loaded_revision; /* of the last emitter that came from it */
                              /* Under the inventory's lock. */
    double due_within_s;      /* INFINITY while nothing waits */
    bool has_changed;
};

struct summary {
    uint64_t revision; /* 0 for an empty file */
};

static const struct database_migration migrations[] = {
    {.sql = "CREATE TABLE emitters (key INTEGER PRIMARY KEY, revision INTEGER, removed INTEGER,"
            " record TEXT);"
            "CREATE INDEX removals ON emitters (revision) WHERE removed;"
            "CREATE TABLE coverage (kind INTEGER, start_hz REAL, stop_hz REAL, gain_db REAL,"
            " margin_db REAL, duration_s REAL);"
            "CREATE TABLE counters (next_id INTEGER, next_label INTEGER, revision INTEGER);"
            "INSERT INTO counters VALUES (1, 1, 0);"}};

const struct database_schema emitters_schema = {.name = "emitters",
                                                .application_id = 0x5370456d, /* "SpEm" */
                                                .migrations = migrations,
                                                .format = G_N_ELEMENTS(migrations),
                                                .max_log_bytes = 1 << 20};

/* ---- Reading ---- */

/* It may have been heard after its row was last written. */
static void allow_for_crash(const struct inventory *inventory, struct emitter *emitter)
{
    double timeout_s = presence_timeout_s(inventory, emitter);
    if (!emitter->is_silent && !emitter->is_passing && !isnan(timeout_s))
        emitter->unheard_s =
            fmin(emitter->unheard_s, timeout_s > 6 * routine_s ? 0.9 * timeout_s : 0);
}

static void load_emitters(struct inventory *inventory, struct database *db)
{
    /* Sorting whole rows would need a temporary file. */
    sqlite3_stmt *row =
        database_query(db,
                       "SELECT key, (SELECT record FROM emitters WHERE key = sorted.key)"
                       " FROM (SELECT key FROM emitters ORDER BY revision LIMIT -1) AS sorted",
                       NO_VALUES);
    while (database_next(db, row)) {
        struct error err;
        g_autoptr(cJSON) json = cJSON_Parse((const char *)sqlite3_column_text(row, 1));
        struct emitter *emitter = record_read(json, (uint64_t)sqlite3_column_int64(row, 0), &err);
        if (!emitter) {
            log_warning("a stored emitter is passed over: %s", err.text);
            continue;
        }
        emitter->is_stored = true;
        emitter->revision = ++inventory->revision;
        catalog_insert(inventory, emitter);
        if (emitter->parts->len > 0)
            allow_for_crash(inventory, emitter);
    }
}

static void load_coverage(struct inventory *inventory, struct database *db)
{
    sqlite3_stmt *row =
        database_query(db, "SELECT * FROM coverage ORDER BY rowid LIMIT ?", VALUES(MAX_COVERAGES));
    while (database_next(db, row)) {
        bool has_gain = sqlite3_column_type(row, 3) != SQLITE_NULL;
        struct coverage coverage = {
            .watch = {.kind = sqlite3_column_int(row, 0) ? WATCH_SPECTRA : WATCH_EVENTS,
                      .band = {sqlite3_column_double(row, 1), sqlite3_column_double(row, 2)},
                      .gain_db = has_gain ? sqlite3_column_double(row, 3) : NAN,
                      .margin_db = sqlite3_column_double(row, 4),
                      .duration_s = sqlite3_column_double(row, 5)}};
        g_array_append_val(inventory->coverages, coverage);
    }
}

/* Labels and revisions also follow the clock, since events and hubs outlive a deleted file. */
static void load(struct emitter_store *store, const char *folder)
{
    struct inventory *inventory = store->inventory;
    INVENTORY_LOCK(inventory);
    inventory->next_label = (uint64_t)fmax(clock_utc_s() * 1e3, 1);
    inventory->revision = (uint64_t)fmax(clock_utc_s() * 1e6, 1);
    struct database *db = database_open_reader(&emitters_schema, folder);
    sqlite3_stmt *row = db ? database_query(db, "SELECT * FROM counters", NO_VALUES) : NULL;
    if (db && database_next(db, row)) {
        inventory->next_id = (uint64_t)sqlite3_column_int64(row, 0);
        inventory->next_label =
            MAX(inventory->next_label, (uint64_t)sqlite3_column_int64(row, 1) + RESERVED_NUMBERS);
        inventory->revision =
            MAX(inventory->revision, (uint64_t)sqlite3_column_int64(row, 2) + RESERVED_NUMBERS);
        load_emitters(inventory, db);
        load_coverage(inventory, db);
    }
    store->has_read_file = !db || database_is_ok(db);
    store->loaded_revision = inventory->revision;
    database_close(db);
}

/* ---- Writing: the writer's thread ---- */

static void summarize(struct database *db, void *summary)
{
    ((struct summary *)summary)->revision =
        db ? (uint64_t)database_run(db, "SELECT revision FROM counters", NO_VALUES) : 0;
}

struct row {
    uint64_t key, revision;
    bool is_removed;
    cJSON *record; /* NULL to delete it */
};

/* Moves *after on to the next change that is worth a row. */
static bool take_row(struct inventory *inventory, uint64_t *after, uint64_t until, struct row *row)
{
    INVENTORY_LOCK(inventory);
    for (GTreeNode *node = g_tree_upper_bound(inventory->by_revision, after); node;
         node = g_tree_node_next(node)) {
        struct emitter *emitter = g_tree_node_value(node);
        if (emitter->revision > until)
            break;
        *after = emitter->revision;
        if (emitter->queue == &inventory->queues[QUEUE_CLICKS])
            continue;
        bool is_removed = emitter->parts->len == 0;
        emitter->is_stored = true;
        *row = (struct row){emitter->key, emitter->revision, is_removed,
                            is_removed && !emitter->id
                                ? NULL
                                : record_write(emitter, RECORD_IDENTITIES | RECORD_RECENT)};
        return true;
    }
    return false;
}

static void write_row(struct database *db, const struct row *row)
{
    if (!row->record) {
        database_run(db, "DELETE FROM emitters WHERE key = ?", VALUES((int64_t)row->key));
        return;
    }
    sqlite3_stmt *insert =
        database_query(db, "REPLACE INTO emitters VALUES (?, ?, ?, ?)",
                       VALUES((int64_t)row->key, (int64_t)row->revision, row->is_removed));
    sqlite3_bind_text(insert, 4, cJSON_PrintUnformatted(row->record), -1, cJSON_free);
    database_finish(db, insert);
    cJSON_Delete(row->record);
}

static void write_coverage(struct database *db, const GArray *coverages)
{
    database_run(db, "DELETE FROM coverage", NO_VALUES);
    for (guint i = 0; i < coverages->len; i++) {
        const struct watch *watch = &g_array_index(coverages, struct coverage, i).watch;
        const double values[] = {watch->band.start_hz, watch->band.stop_hz, watch->gain_db,
                                 watch->margin_db, watch->duration_s};
        sqlite3_stmt *insert = database_query(db, "INSERT INTO coverage VALUES (?, ?, ?, ?, ?, ?)",
                                              VALUES(watch->kind));
        for (int j = 0; j < (int)G_N_ELEMENTS(values); j++)
            sqlite3_bind_double(insert, j + 2, values[j]);
        database_finish(db, insert);
    }
}

/* The queue's items only say when to write. What to write is whatever the file lacks. */
static bool write_changes(void *context, struct database *db, const struct batch *batch)
{
    struct emitter_store *store = context;
    struct summary *summary = batch->summary;
    /* Ids have been given out that the file may hold too. */
    if (!store->has_read_file && summary->revision > 0)
        database_report_damage(db);
    store->has_read_file |= summary->revision == 0 && database_is_ok(db);
    struct inventory *inventory = inventory_lock(store->inventory);
    store->due_within_s = INFINITY;
    uint64_t until = inventory->revision;
    g_autoptr(GArray) coverages = g_array_copy(inventory->coverages);
    inventory_unlock(&inventory);

    uint64_t after = summary->revision ? MAX(summary->revision, store->loaded_revision) : 0;
    /* One that changes meanwhile is behind `until`, and is still wanted. */
    uint64_t last = UINT64_MAX;
    struct row row;
    for (unsigned late = 0; database_is_ok(db) && take_row(inventory, &after, last, &row);) {
        write_row(db, &row);
        if (after > until && ++late == INVENTORY_MAX_EMITTERS)
            last = after;
    }
    write_coverage(db, coverages);
    database_run(db,
                 "DELETE FROM emitters WHERE key IN (SELECT key FROM emitters WHERE removed"
                 " ORDER BY revision DESC LIMIT -1 OFFSET ?)",
                 VALUES(KEPT_REMOVALS));
    inventory_lock(inventory);
    int64_t next_id = (int64_t)inventory->next_id + (inventory->on_change ? RESERVED_IDS : 0);
    int64_t next_label = (int64_t)inventory->next_label;
    inventory_unlock(&inventory);
    summary->revision = MAX(after, until);
    database_run(db, "UPDATE counters SET next_id = ?, next_label = ?, revision = ?",
                 VALUES(next_id, next_label, (int64_t)summary->revision));
    return false;
}

/* ---- The owner's side ---- */

static void keep_item(void *item G_GNUC_UNUSED)
{
}

static void write_within(struct emitter_store *store, double delay_s)
{
    if (delay_s < store->due_within_s) {
        store->due_within_s = delay_s;
        store->has_changed = true;
        batch_writer_add(store->writer, store, delay_s);
    }
}

static void on_change(void *context, bool is_urgent)
{
    write_within(context, is_urgent ? urgent_s : routine_s);
}

struct emitter_store *emitter_store_open(const char *folder, struct inventory *inventory,
                                         struct error *err)
{
    struct emitter_store *store = g_new(struct emitter_store, 1);
    *store = (struct emitter_store){inventory, .due_within_s = INFINITY};
    load(store, folder);
    store->writer = batch_writer_create(
        &(struct batch_writer_config){.schema = &emitters_schema,
                                      .folder = folder,
                                      .quota_bytes = INT64_C(1) << 30,
                                      .queue = {8, QUEUE_DROP_OLDEST, .free_item = keep_item},
                                      .full_batch = SIZE_MAX,
                                      .summary_bytes = sizeof(struct summary),
                                      .summarize = summarize,
                                      .write = write_changes,
                                      .context = store},
        err);
    if (!store->writer) {
        g_free(store);
        return NULL;
    }
    INVENTORY_LOCK(inventory);
    inventory->on_change = on_change;
    inventory->change_context = store;
    return store;
}

/* Only a long time-out goes on from where it was. */
static gboolean mark_if_waiting(void *id G_GNUC_UNUSED, void *value, void *inventory)
{
    struct emitter *emitter = value;
    if (!emitter->is_silent && emitter->unheard_s > routine_s &&
        presence_timeout_s(inventory, emitter) > 6 * routine_s)
        catalog_mark_changed(inventory, emitter, false);
    return false;
}

void emitter_store_close(struct emitter_store *store)
{
    struct inventory *inventory = inventory_lock(store->inventory);
    if (inventory->on_change) {
        g_tree_foreach(inventory->by_id, mark_if_waiting, inventory);
        /* To give back the ids in reserve. */
        if (store->has_changed)
            write_within(store, routine_s);
    }
    inventory->on_change = NULL;
    inventory_unlock(&inventory);
    batch_writer_close(store->writer);
}

void emitter_store_destroy(struct emitter_store *store)
{
    if (!store)
        return;
    emitter_store_close(store);
    batch_writer_destroy(store->writer);
    g_free(store);
}

bool emitter_store_sync(struct emitter_store *store, struct error *err)
{
    uint64_t revision = inventory_revision(store->inventory);
    batch_writer_add(store->writer, store, 0);
    for (double deadline_s = clock_monotonic_s() + sync_timeout_s;; clock_sleep_s(0.002)) {
        struct summary summary;
        struct error failure = batch_writer_get_status(store->writer, &summary).error;
        if (summary.revision >= revision)
            return true;
        if (failure.code || clock_monotonic_s() > deadline_s)
            return error_set(err, ERROR_DEVICE, "the change is made, but not yet stored: %s",
                             failure.code ? failure.text : "the disk is slow");
    }
}

struct error emitter_store_get_error(struct emitter_store *store)
{
    return batch_writer_get_status(store->writer, NULL).error;
}

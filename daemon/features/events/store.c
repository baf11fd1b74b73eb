#include "features/events/store.h"

#include <pthread.h>

#include "base/clock.h"
#include "features/events/database.h"
#include "storage/batch_writer.h"

enum {
    BATCH_S = 3,
    /* Ids are announced before they are written, so the file's counter runs ahead of them. */
    RESERVED_IDS = 4 * EVENT_STORE_MAX_WAITING,
};

struct event_store {
    char *folder;
    struct batch_writer *writer;
    pthread_mutex_t mutex; /* keeps the writer's queue in the order of the ids */
    uint64_t next_id;
};

struct summary {
    uint64_t count, bytes;
    uint64_t next_id; /* the file's counter */
    bool is_reserved; /* this store set the counter */
};

static void summarize(struct database *db, void *summary)
{
    *(struct summary *)summary = db ? (struct summary){.count = event_database_count(db),
                                                       .bytes = (uint64_t)database_bytes(db),
                                                       .next_id = event_database_next_id(db)}
                                    : (struct summary){0};
}

/* Returns the next id, which is raised to `min_id` first. */
static uint64_t raise_next_id(struct event_store *store, uint64_t min_id)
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
    uint64_t next_id = raise_next_id(store, summary->is_reserved ? 0 : summary->next_id);
    bool runs_short = batch->items->len > 0 && summary->next_id < next_id + RESERVED_IDS / 2;
    if (!runs_short && !batch->is_last)
        return;
    summary->next_id = batch->is_last ? next_id : next_id + RESERVED_IDS;
    summary->is_reserved = true;
    event_database_set_next_id(db, summary->next_id);
}

static bool write_events(void *store, struct database *db, const struct batch *batch)
{
    struct summary *summary = batch->summary;
    reserve_ids(store, db, batch);
    event_database_insert(db, batch->items);
    summary->count += batch->items->len;
    bool has_more = event_database_enforce_quota(db, batch->quota_bytes, &summary->count);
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

static uint64_t read_next_id(const char *folder)
{
    g_autofree char *path = database_path(&events_schema, folder);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return 0;
    struct database *db = database_open(&events_schema, folder, 1);
    uint64_t next_id = database_format(db) > 0 ? event_database_next_id(db) : 0;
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
    raise_next_id(store, read_next_id(folder));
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
        raise_next_id(store, id_from_clock());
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
    record->id = store->next_id++;
    batch_writer_add(store->writer, event_record_copy(record),
                     record->id < summary.next_id ? BATCH_S : 0);
    pthread_mutex_unlock(&store->mutex);
}

/* Returns false if the visitor stopped it. */
static bool visit_pending(const GPtrArray *records, const struct event_query *query,
                          event_visitor *visit, void *context)
{
    for (guint i = 0; i < records->len; i++) {
        const struct event_record *record =
            records->pdata[query->is_newest_first ? records->len - 1 - i : i];
        if (event_query_matches(query, record) && !visit(context, record))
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
        wants_more = event_database_visit(db, &older, visit, context);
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

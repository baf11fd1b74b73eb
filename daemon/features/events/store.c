#include "features/events/store.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/events/database.h"

enum {
    FULL_BATCH = EVENT_STORE_MAX_WAITING / 8,
    /* Ids are told before they are written, so the file stays ahead of them in case of a crash. */
    RESERVED_IDS = 4 * EVENT_STORE_MAX_WAITING,
};

static const double batch_s = 3;
static const double max_closing_s = 0.5;

struct event_store {
    char *folder, *path;
    pthread_t thread;
    bool has_thread;
    _Atomic double quota_bytes, deadline_s;

    pthread_mutex_t mutex; /* never held across the disk; taken after the other */
    pthread_cond_t wake;
    GQueue incoming;
    uint64_t next_id, reserved_id;
    uint64_t fresh; /* events added since the thread last set out to write */
    bool is_closing;
    struct event_store_status status;

    pthread_mutex_t disk_mutex;
    GQueue unwritten;
    struct event_database *database;
    int lock_fd;
    struct error refusal; /* stands for as long as the file is the refused one */
    struct stat refused;
};

static uint64_t keep_newest(GQueue *records)
{
    uint64_t dropped = 0;
    for (; records->length > EVENT_STORE_MAX_WAITING; dropped++)
        g_free(g_queue_pop_head(records));
    return dropped;
}

/* Returns the next id. */
static uint64_t take_incoming(struct event_store *store)
{
    pthread_mutex_lock(&store->mutex);
    while (store->incoming.length > 0)
        g_queue_push_tail_link(&store->unwritten, g_queue_pop_head_link(&store->incoming));
    store->status.dropped += keep_newest(&store->unwritten);
    uint64_t next_id = store->next_id;
    pthread_mutex_unlock(&store->mutex);
    return next_id;
}

static bool has_file(const struct event_store *store)
{
    struct stat file;
    return stat(store->path, &file) == 0 && file.st_size > 0;
}

static bool is_refused(const struct event_store *store)
{
    struct stat file;
    return store->refusal.code && stat(store->path, &file) == 0 &&
           file.st_ino == store->refused.st_ino && file.st_size == store->refused.st_size &&
           file.st_mtime == store->refused.st_mtime;
}

static void note_failure(struct event_store *store, const struct error *err)
{
    if (err->code != ERROR_INVALID || is_refused(store))
        return;
    g_clear_pointer(&store->database, event_database_close);
    if (stat(store->path, &store->refused) == 0)
        store->refusal = *err;
}

/* Two daemons would give out the same ids. */
static bool lock_folder(struct event_store *store, struct error *err)
{
    g_autofree char *path = g_build_filename(store->folder, "events.lock", NULL);
    if (store->lock_fd < 0 && g_mkdir_with_parents(store->folder, 0700) == 0)
        store->lock_fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_fd < 0)
        return error_set(err, ERROR_SYSTEM, "cannot make the file of events: %s",
                         g_strerror(errno));
    return flock(store->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           error_set(err, ERROR_SYSTEM,
                     "another spectrumd keeps its events here; give each its own state_dir");
}

static bool open_database(struct event_store *store, struct error *err)
{
    if (store->database)
        return true;
    if (is_refused(store))
        return error_set(err, store->refusal.code, "%s", store->refusal.text);
    store->refusal.code = ERROR_NONE;
    store->database = lock_folder(store, err) ? event_database_open(store->path, err) : NULL;
    if (!store->database)
        return false;
    pthread_mutex_lock(&store->mutex);
    store->next_id = MAX(store->next_id, event_database_facts(store->database).next_id);
    pthread_mutex_unlock(&store->mutex);
    return true;
}

static bool write_batch(struct event_store *store, bool is_last, struct error *err)
{
    take_incoming(store);
    if (!store->database && store->unwritten.length == 0 && !has_file(store))
        return true;
    if (!open_database(store, err) ||
        !event_database_check(store->database, &store->deadline_s, err))
        return false;

    uint64_t next_id = take_incoming(store);
    struct event_database_facts facts = event_database_facts(store->database);
    bool runs_short = store->unwritten.length > 0 && facts.next_id < next_id + RESERVED_IDS / 2;
    if (!is_last)
        next_id = runs_short ? next_id + RESERVED_IDS : facts.next_id;
    if (store->unwritten.length == 0 && next_id == facts.next_id &&
        (double)facts.bytes <= store->quota_bytes)
        return true;
    if (!event_database_write(store->database, &store->unwritten, next_id, store->quota_bytes, err))
        return false;
    g_queue_clear_full(&store->unwritten, g_free);
    return true;
}

static void publish_status(struct event_store *store, const struct error *err)
{
    struct event_database_facts facts =
        store->database ? event_database_facts(store->database) : (struct event_database_facts){0};
    pthread_mutex_lock(&store->mutex);
    bool is_news = strcmp(err->text, store->status.error.text) != 0;
    store->status =
        (struct event_store_status){facts.count, facts.bytes, store->status.dropped, *err};
    store->reserved_id = facts.next_id;
    pthread_mutex_unlock(&store->mutex);
    if (is_news && err->code)
        log_error("%s: %s", store->path, err->text);
    else if (is_news)
        log_info("%s: events are stored again", store->path);
}

static void save(struct event_store *store, bool is_last)
{
    struct error err = {0};
    pthread_mutex_lock(&store->disk_mutex);
    if (!write_batch(store, is_last, &err))
        note_failure(store, &err);
    publish_status(store, &err);
    /* A file that was opened on a read-only disk would stay read-only. */
    if (is_last || (err.code && store->database && event_database_is_read_only(store->database)))
        g_clear_pointer(&store->database, event_database_close);
    pthread_mutex_unlock(&store->disk_mutex);
}

static bool is_urgent(const struct event_store *store)
{
    return !store->status.error.code && store->fresh > 0 &&
           (store->fresh >= FULL_BATCH || store->next_id > store->reserved_id);
}

static void *run(void *context)
{
    struct event_store *store = context;
    for (bool is_closing = false; !is_closing;) {
        save(store, false);
        double deadline_s = clock_monotonic_s() + batch_s;
        pthread_mutex_lock(&store->mutex);
        while (!store->is_closing && !is_urgent(store) &&
               clock_wait_until(&store->wake, &store->mutex, deadline_s)) {
        }
        is_closing = store->is_closing;
        store->fresh = 0;
        pthread_mutex_unlock(&store->mutex);
    }
    save(store, true);
    return NULL;
}

struct event_store *event_store_open(const char *folder, double quota_bytes, uint64_t first_id,
                                     struct error *err)
{
    struct event_store *store = g_new(struct event_store, 1);
    *store = (struct event_store){.folder = g_strdup(folder),
                                  .path = g_build_filename(folder, "events.db", NULL),
                                  .quota_bytes = quota_bytes,
                                  .deadline_s = INFINITY,
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .disk_mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .next_id = first_id,
                                  .lock_fd = -1};
    /* Where the file cannot count the ids, the clock keeps them from being used twice. */
    struct error unreadable;
    if (has_file(store) &&
        (!open_database(store, &unreadable) || event_database_is_read_only(store->database)))
        store->next_id = MAX(first_id, (uint64_t)(clock_utc_s() * 1000));

    store->has_thread = thread_start(&store->thread, "events", run, store, err);
    if (!store->has_thread)
        g_clear_pointer(&store, event_store_destroy);
    return store;
}

void event_store_close(struct event_store *store)
{
    store->deadline_s = clock_monotonic_s() + max_closing_s;
    pthread_mutex_lock(&store->mutex);
    store->is_closing = true;
    pthread_cond_signal(&store->wake);
    pthread_mutex_unlock(&store->mutex);
    if (store->has_thread)
        pthread_join(store->thread, NULL);
    store->has_thread = false;
}

void event_store_destroy(struct event_store *store)
{
    if (!store)
        return;
    event_store_close(store);
    event_database_close(store->database);
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    g_queue_clear_full(&store->incoming, g_free);
    g_queue_clear_full(&store->unwritten, g_free);
    pthread_cond_destroy(&store->wake);
    g_free(store->folder);
    g_free(store->path);
    g_free(store);
}

void event_store_set_quota(struct event_store *store, double quota_bytes)
{
    store->quota_bytes = quota_bytes;
}

void event_store_add(struct event_store *store, struct event_record *record)
{
    pthread_mutex_lock(&store->mutex);
    record->id = store->next_id++;
    store->fresh++;
    g_queue_push_tail(&store->incoming, event_record_copy(record));
    store->status.dropped += keep_newest(&store->incoming);
    if (is_urgent(store))
        pthread_cond_signal(&store->wake);
    pthread_mutex_unlock(&store->mutex);
}

struct listing {
    const struct event_query *query;
    event_visitor *visit;
    void *context;
    bool wants_more;
};

static bool offer(void *context, const struct event_record *record)
{
    struct listing *listing = context;
    if (event_query_matches(listing->query, record))
        listing->wants_more = listing->visit(listing->context, record);
    return listing->wants_more;
}

static bool list_written(struct event_store *store, struct listing *listing, struct error *err)
{
    if (!listing->wants_more || (!store->database && !has_file(store)) ||
        (open_database(store, err) &&
         event_database_read(store->database, listing->query, offer, listing, err)))
        return true;
    note_failure(store, err);
    err->code = ERROR_DEVICE;
    return false;
}

bool event_store_list(struct event_store *store, const struct event_query *query,
                      event_visitor *visit, void *context, struct error *err)
{
    struct listing listing = {query, visit, context, true};
    bool is_reversed = query->is_newest_first;
    pthread_mutex_lock(&store->disk_mutex);
    take_incoming(store);
    bool ok = is_reversed || list_written(store, &listing, err);
    for (const GList *link = is_reversed ? store->unwritten.tail : store->unwritten.head;
         ok && link && listing.wants_more; link = is_reversed ? link->prev : link->next)
        offer(&listing, link->data);
    ok = ok && (!is_reversed || list_written(store, &listing, err));
    pthread_mutex_unlock(&store->disk_mutex);
    return ok;
}

struct event_store_status event_store_get_status(struct event_store *store)
{
    pthread_mutex_lock(&store->mutex);
    struct event_store_status status = store->status;
    pthread_mutex_unlock(&store->mutex);
    return status;
}

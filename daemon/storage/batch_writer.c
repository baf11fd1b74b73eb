#include "storage/batch_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"

enum {
    RETRY_S = 2,
    BUSY_TIMEOUT_S = 2, /* for an import that holds the write lock */
    CLOSING_GRACE_S = 5,
    /* A check or a migration that keeps failing rests this many times as long as it ran. */
    REOPEN_PAUSE_FACTOR = 4,
};

/* Stands for as long as the file is the one that was rejected. */
struct rejection {
    struct error error;
    GStatBuf file;
};

struct batch_writer {
    struct batch_writer_config config;
    char *folder, *path;
    struct worker worker;
    _Atomic int64_t quota_bytes;
    _Atomic double prepare_deadline_s;

    pthread_mutex_t mutex; /* for this group; never held across the disk */
    struct queue *queue;
    GPtrArray *writing; /* changed only by the worker, which reads it without the mutex */
    double due_s;       /* monotonic; when the next pass starts */
    struct batch_writer_status status;
    void *summary;
    struct rejection rejection;
    bool is_dormant; /* it has had no work yet, and so has no thread */

    struct database *db; /* the worker's own, as are the rest */
    int lock_fd;
    int64_t log_quota_bytes; /* for which the log's limits were set */
    bool has_maintenance;
    struct backoff backoff;
    double failed_open_s; /* how long this pass spent on one */
    struct error logged;
};

/* ---- The file ---- */

/* All zero if there is no file. */
static GStatBuf stat_file(const struct batch_writer *writer)
{
    GStatBuf file = {0};
    g_stat(writer->path, &file);
    return file;
}

bool batch_writer_check_file(struct batch_writer *writer, struct error *err)
{
    pthread_mutex_lock(&writer->mutex);
    struct rejection rejection = writer->rejection;
    pthread_mutex_unlock(&writer->mutex);
    if (rejection.error.code == ERROR_NONE)
        return true;
    GStatBuf now = stat_file(writer), then = rejection.file;
    if (now.st_ino != then.st_ino || now.st_size != then.st_size ||
        now.st_mtim.tv_sec != then.st_mtim.tv_sec || now.st_mtim.tv_nsec != then.st_mtim.tv_nsec)
        return true;
    *err = rejection.error;
    return false;
}

static bool check_database(struct batch_writer *writer, const struct database *db,
                           struct error *err)
{
    if (!db || database_check(db, err))
        return true;
    GStatBuf file = stat_file(writer);
    pthread_mutex_lock(&writer->mutex);
    if (database_is_rejected(db) && file.st_ino)
        writer->rejection = (struct rejection){*err, file};
    pthread_mutex_unlock(&writer->mutex);
    return false;
}

static void close_file(struct batch_writer *writer)
{
    g_clear_pointer(&writer->db, database_close);
    if (writer->lock_fd >= 0)
        close(writer->lock_fd);
    writer->lock_fd = -1;
}

static bool lock_file(struct batch_writer *writer, struct error *err)
{
    const struct database_schema *schema = writer->config.schema;
    g_autofree char *path = g_strdup_printf("%s/%s.lock", writer->folder, schema->name);
    if (writer->lock_fd < 0 && g_mkdir_with_parents(writer->folder, 0700) == 0)
        writer->lock_fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (writer->lock_fd < 0)
        return database_describe_errno(schema, errno, err);
    /* A file system that has no locks is no reason to store nothing. */
    return flock(writer->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           error_set(err, ERROR_SYSTEM,
                     "another spectrumd keeps its %s here; give each its own state_dir",
                     schema->name);
}

static bool open_file(struct batch_writer *writer, void *summary, struct error *err)
{
    if (writer->db && !database_has_moved(writer->db))
        return true;
    if (writer->db) /* the lock file may have moved too */
        close_file(writer);
    if (!lock_file(writer, err))
        return false;
    double start_s = clock_monotonic_s();
    writer->db = database_open(writer->config.schema, writer->folder, BUSY_TIMEOUT_S);
    writer->log_quota_bytes = 0;
    database_prepare(writer->db, &writer->prepare_deadline_s);
    writer->config.summarize(writer->db, summary);
    if (check_database(writer, writer->db, err))
        return true;
    close_file(writer);
    writer->failed_open_s = clock_monotonic_s() - start_s;
    return false;
}

static bool write_batch(struct batch_writer *writer, const struct batch *batch, struct error *err)
{
    if (writer->log_quota_bytes != batch->quota_bytes)
        database_limit_log(writer->db, batch->quota_bytes);
    writer->log_quota_bytes = batch->quota_bytes;
    database_begin(writer->db);
    bool has_maintenance = writer->config.write(writer->config.context, writer->db, batch);
    database_commit(writer->db);
    if (check_database(writer, writer->db, err)) {
        writer->has_maintenance = has_maintenance;
        return true;
    }
    /* Keeping the connection spares checking the whole file at each retry. */
    if (!database_recover(writer->db))
        close_file(writer);
    return false;
}

static bool read_summary(struct batch_writer *writer, void *summary, bool *is_outdated,
                         struct error *err)
{
    const struct database_schema *schema = writer->config.schema;
    struct database *db = database_open_reader(schema, writer->folder);
    *is_outdated = db && !database_is_rejected(db) && database_format(db) > 0 &&
                   database_format(db) < schema->format;
    writer->config.summarize(db, summary);
    bool ok = check_database(writer, db, err);
    database_close(db);
    return ok;
}

/* ---- The worker ---- */

static void publish_summary(struct batch_writer *writer, const void *summary)
{
    pthread_mutex_lock(&writer->mutex);
    memcpy(writer->summary, summary, writer->config.summary_bytes);
    pthread_mutex_unlock(&writer->mutex);
}

/* Writes the batch or, if there is nothing to write, only renews the summary. */
static bool update_file(struct batch_writer *writer, bool is_last, struct error *err)
{
    bool must_write = writer->writing->len > 0 || writer->has_maintenance ||
                      (writer->config.is_eager && stat_file(writer).st_size > 0);
    writer->has_maintenance = false;
    if (!batch_writer_check_file(writer, err))
        return false;
    g_autofree void *summary = g_memdup2(writer->summary, writer->config.summary_bytes);
    if (must_write) {
        if (!open_file(writer, summary, err))
            return false;
        publish_summary(writer, summary);
        struct batch batch = {writer->writing, writer->quota_bytes, is_last, summary};
        if (!write_batch(writer, &batch, err))
            return false;
    } else {
        bool is_outdated = false;
        if (!read_summary(writer, summary, &is_outdated, err)) {
            close_file(writer);
            if (!is_outdated || !open_file(writer, summary, err))
                return false;
            close_file(writer);
        }
    }
    publish_summary(writer, summary);
    return true;
}

static void log_change(struct batch_writer *writer, const struct error *err)
{
    if (strcmp(err->text, writer->logged.text) == 0)
        return;
    if (err->code != ERROR_NONE)
        log_error("%s: storing has stopped: %s", writer->path, err->text);
    else
        log_info("%s: storing has resumed", writer->path);
    writer->logged = *err;
}

static void take_batch(struct batch_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    for (void *item; (item = queue_pop(writer->queue));)
        g_ptr_array_add(writer->writing, item);
    writer->due_s = INFINITY;
    pthread_mutex_unlock(&writer->mutex);
}

static void finish_batch(struct batch_writer *writer, const struct error *err)
{
    GPtrArray *items = writer->writing;
    pthread_mutex_lock(&writer->mutex);
    writer->status.error = *err;
    if (err->code == ERROR_NONE) {
        writer->status.written += items->len;
        g_ptr_array_set_size(items, 0);
        if (writer->has_maintenance)
            writer->due_s = 0;
    } else {
        while (items->len > 0)
            queue_put_back(writer->queue, g_ptr_array_steal_index(items, items->len - 1));
        writer->due_s =
            backoff_fail(&writer->backoff) + REOPEN_PAUSE_FACTOR * writer->failed_open_s;
    }
    pthread_mutex_unlock(&writer->mutex);
}

static void run_pass(struct batch_writer *writer, bool is_last)
{
    take_batch(writer);
    writer->failed_open_s = 0;
    struct error err = {0};
    if (update_file(writer, is_last, &err))
        err = (struct error){0};
    /* What fails with nothing to write while closing, such as an abandoned check, loses nothing. */
    if (writer->writing->len > 0 || !worker_is_stopping(&writer->worker))
        log_change(writer, &err);
    finish_batch(writer, &err);
}

static double get_due_s(struct batch_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    double due_s = writer->due_s;
    pthread_mutex_unlock(&writer->mutex);
    return due_s;
}

static void run(void *context)
{
    struct batch_writer *writer = context;
    while (worker_wait(&writer->worker, get_due_s(writer)))
        if (clock_monotonic_s() >= get_due_s(writer))
            run_pass(writer, false);
    if (writer->config.is_eager || queue_get_counts(writer->queue).items > 0)
        run_pass(writer, true);
    close_file(writer);
}

/* ---- The owner's side ---- */

struct batch_writer *batch_writer_create(const struct batch_writer_config *config,
                                         struct error *err)
{
    struct batch_writer *writer = g_new(struct batch_writer, 1);
    *writer =
        (struct batch_writer){.config = *config,
                              .folder = g_strdup(config->folder),
                              .path = database_path(config->schema, config->folder),
                              .quota_bytes = config->quota_bytes,
                              .prepare_deadline_s = INFINITY,
                              .queue = queue_create(config->queue),
                              .writing = g_ptr_array_new_with_free_func(config->queue.free_item),
                              .summary = g_malloc0(config->summary_bytes),
                              .lock_fd = -1,
                              .backoff = {RETRY_S, RETRY_S}};
    if (!config->is_eager)
        read_summary(writer, writer->summary, &(bool){0}, &writer->status.error);
    else if (stat_file(writer).st_size > 0)
        lock_file(writer, &writer->status.error);

    writer->is_dormant = stat_file(writer).st_ino == 0 && writer->status.error.code == ERROR_NONE;
    if (writer->is_dormant)
        writer->due_s = INFINITY;
    else if (!worker_start(&writer->worker, config->schema->name, run, writer, err))
        g_clear_pointer(&writer, batch_writer_destroy);
    return writer;
}

void batch_writer_close(struct batch_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    bool has_items = writer->writing->len > 0 || queue_get_counts(writer->queue).items > 0;
    writer->is_dormant = false;
    pthread_mutex_unlock(&writer->mutex);
    writer->prepare_deadline_s = clock_monotonic_s() + (has_items ? CLOSING_GRACE_S : 0);
    worker_join(&writer->worker);
}

void batch_writer_destroy(struct batch_writer *writer)
{
    if (!writer)
        return;
    batch_writer_close(writer);
    close_file(writer);
    queue_destroy(writer->queue);
    g_ptr_array_unref(writer->writing);
    g_free(writer->summary);
    g_free(writer->path);
    g_free(writer->folder);
    g_free(writer);
}

/* With the mutex held. */
static void schedule(struct batch_writer *writer, double due_s)
{
    if (writer->is_dormant)
        writer->is_dormant = !worker_start(&writer->worker, writer->config.schema->name, run,
                                           writer, &writer->status.error);
    if (!writer->is_dormant && due_s < writer->due_s) {
        writer->due_s = due_s;
        worker_wake(&writer->worker);
    }
}

void batch_writer_add(struct batch_writer *writer, void *item, double max_delay_s)
{
    pthread_mutex_lock(&writer->mutex);
    queue_push(writer->queue, item);
    bool is_first = writer->status.written == 0 && writer->writing->len == 0;
    bool is_full = queue_get_counts(writer->queue).size >= writer->config.full_batch;
    /* After an error it waits for the retry, unless that has started without it. */
    if (writer->status.error.code == ERROR_NONE || isinf(writer->due_s))
        schedule(writer, is_first || is_full ? 0 : clock_monotonic_s() + max_delay_s);
    pthread_mutex_unlock(&writer->mutex);
}

void batch_writer_wake(struct batch_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    schedule(writer, 0);
    pthread_mutex_unlock(&writer->mutex);
}

void batch_writer_set_quota(struct batch_writer *writer, int64_t quota_bytes)
{
    if (atomic_exchange(&writer->quota_bytes, quota_bytes) != quota_bytes)
        batch_writer_wake(writer);
}

struct copying {
    void *(*copy_item)(void *item);
    GPtrArray *copies;
};

static bool add_copy(void *context, void *item)
{
    struct copying *copying = context;
    g_ptr_array_add(copying->copies, copying->copy_item(item));
    return true;
}

GPtrArray *batch_writer_pending(struct batch_writer *writer)
{
    struct copying copying = {writer->config.copy_item,
                              g_ptr_array_new_with_free_func(writer->config.queue.free_item)};
    pthread_mutex_lock(&writer->mutex);
    for (guint i = 0; i < writer->writing->len; i++)
        add_copy(&copying, writer->writing->pdata[i]);
    queue_visit(writer->queue, add_copy, &copying);
    pthread_mutex_unlock(&writer->mutex);
    return copying.copies;
}

struct batch_writer_status batch_writer_get_status(struct batch_writer *writer, void *summary)
{
    pthread_mutex_lock(&writer->mutex);
    struct batch_writer_status status = writer->status;
    status.dropped = queue_get_counts(writer->queue).dropped;
    if (summary)
        memcpy(summary, writer->summary, writer->config.summary_bytes);
    pthread_mutex_unlock(&writer->mutex);
    return status;
}

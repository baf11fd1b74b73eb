#include "features/history/store/writer.h"

#include <glib/gstdio.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/history/store/quota.h"
#include "features/history/store/store.h"

enum {
    /* What waits for a failed disk: two minutes of 4096 bins, and some seconds of any band. */
    MAX_WAITING_BYTES = 2 << 20,
    LEAST_WAITING_ROWS = 12,
    RETRY_S = 2,
    PATIENCE_S = 2, /* with an import that holds the lock */
};

struct scribe {
    char *name, *folder;
    pthread_t thread;

    pthread_mutex_t mutex; /* for the next group; never held over the disk */
    pthread_cond_t wake;
    GPtrArray *waiting, *writing;
    size_t waiting_bytes;
    double due_s; /* monotonic; when `waiting` must be written */
    int64_t quota_bytes;
    bool is_stopping;
    struct scribe_status status;

    struct database *database; /* the thread's own, as are the rest */
    int64_t applied_quota_bytes, present_s;
    bool has_chores;
    struct error failure;
    GStatBuf refused_file; /* as it was when it was found unusable */
};

/* ---- The disk ---- */

static GStatBuf stat_file(const struct scribe *scribe)
{
    g_autofree char *path = g_build_filename(scribe->folder, DATABASE_FILE, NULL);
    GStatBuf file = {0};
    g_stat(path, &file);
    return file;
}

static bool is_still_refused(const struct scribe *scribe)
{
    if (scribe->failure.code != ERROR_DEVICE)
        return false;
    GStatBuf now = stat_file(scribe);
    const GStatBuf *then = &scribe->refused_file;
    return now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static void note_outcome(struct scribe *scribe, const struct database *database)
{
    struct error failure = {0};
    if (database)
        database_check(database, &failure);
    if (failure.code != ERROR_NONE && strcmp(failure.text, scribe->failure.text) != 0)
        log_warning("%s: the history in %s has stopped: %s", scribe->name, scribe->folder,
                    failure.text);
    else if (failure.code == ERROR_NONE && scribe->failure.code != ERROR_NONE)
        log_info("%s: the history has resumed", scribe->name);
    scribe->failure = failure;
    if (failure.code == ERROR_DEVICE)
        scribe->refused_file = stat_file(scribe);
}

static void open_database(struct scribe *scribe, int64_t quota_bytes)
{
    if (scribe->database && database_has_moved(scribe->database))
        g_clear_pointer(&scribe->database, database_close);
    if (!scribe->database) {
        scribe->database = database_open_writer(scribe->folder, PATIENCE_S);
        scribe->applied_quota_bytes = 0;
    }
    if (scribe->applied_quota_bytes != quota_bytes)
        quota_limit_log(scribe->database, quota_bytes);
    scribe->applied_quota_bytes = quota_bytes;
}

/* One transaction. Long chores are spread over several, so that new rows never wait for them. */
static bool write_rows(struct scribe *scribe, GPtrArray *rows, int64_t quota_bytes,
                       struct history_summary *summary)
{
    scribe->has_chores = false;
    if (is_still_refused(scribe))
        return false;
    open_database(scribe, quota_bytes);
    struct database *database = scribe->database;
    if (rows->len > 0)
        scribe->present_s = ((struct history_row *)rows->pdata[rows->len - 1])->time.start_s;
    g_autoptr(GPtrArray) unsorted = g_ptr_array_new(); /* readers may be copying `rows` */
    g_ptr_array_extend(unsorted, rows, NULL, NULL);

    database_begin(database);
    store_add(database, unsorted);
    bool has_chores = store_roll(database, scribe->present_s);
    has_chores |= quota_enforce(database, quota_bytes, scribe->present_s);
    struct history_summary after = summary_read(database);
    database_commit(database);

    note_outcome(scribe, database);
    if (!database_is_sound(database)) {
        g_clear_pointer(&scribe->database, database_close);
        return false;
    }
    scribe->has_chores = has_chores;
    *summary = after;
    return true;
}

/* For a history that is not being written here, which an import may change. */
static void look(struct scribe *scribe, struct history_summary *summary)
{
    struct database *database = database_open_reader(scribe->folder);
    struct history_summary seen = summary_read(database);
    if (!database || database_is_sound(database))
        *summary = seen;
    note_outcome(scribe, database);
    database_close(database);
}

/* ---- The thread. Each function is called with the mutex held. ---- */

static void trim_waiting(struct scribe *scribe)
{
    GPtrArray *rows = scribe->waiting;
    while (scribe->waiting_bytes > MAX_WAITING_BYTES && rows->len > LEAST_WAITING_ROWS) {
        scribe->waiting_bytes -= history_row_bytes(rows->pdata[0]);
        g_ptr_array_remove_index(rows, 0);
        scribe->status.rows_dropped++;
    }
}

static void put_back(struct scribe *scribe, GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        g_ptr_array_insert(scribe->waiting, (int)i, history_row_ref(rows->pdata[i]));
        scribe->waiting_bytes += history_row_bytes(rows->pdata[i]);
    }
    trim_waiting(scribe);
    scribe->due_s = clock_monotonic_s() + RETRY_S;
}

static void write_batch(struct scribe *scribe)
{
    GPtrArray *rows = scribe->waiting;
    scribe->waiting = scribe->writing;
    scribe->writing = rows;
    scribe->waiting_bytes = 0;
    scribe->due_s = INFINITY;
    int64_t quota_bytes = scribe->quota_bytes;
    struct history_summary summary = scribe->status.summary;

    pthread_mutex_unlock(&scribe->mutex);
    bool is_written = write_rows(scribe, rows, quota_bytes, &summary);
    pthread_mutex_lock(&scribe->mutex);

    scribe->status.summary = summary;
    scribe->status.failure = scribe->failure;
    if (is_written)
        scribe->status.rows_written += rows->len;
    else
        put_back(scribe, rows);
    g_ptr_array_set_size(rows, 0);
}

static void refresh_summary(struct scribe *scribe)
{
    struct history_summary summary = scribe->status.summary;
    pthread_mutex_unlock(&scribe->mutex);
    look(scribe, &summary);
    pthread_mutex_lock(&scribe->mutex);
    scribe->status.summary = summary;
    scribe->status.failure = scribe->failure;
}

static void *run(void *context)
{
    /* A limit on the size of files then fails the write, and does not end the process. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    struct scribe *scribe = context;
    pthread_mutex_lock(&scribe->mutex);
    while (!scribe->is_stopping) {
        double now_s = clock_monotonic_s();
        if (scribe->has_chores || now_s >= scribe->due_s)
            write_batch(scribe);
        else if (!clock_wait_until(&scribe->wake, &scribe->mutex,
                                   fmin(scribe->due_s, now_s + SCRIBE_BATCH_S)) &&
                 isinf(scribe->due_s))
            refresh_summary(scribe);
    }
    if (scribe->waiting->len > 0)
        write_batch(scribe);
    pthread_mutex_unlock(&scribe->mutex);
    database_close(scribe->database);
    return NULL;
}

/* ---- The owner's side ---- */

static void scribe_free(struct scribe *scribe)
{
    pthread_mutex_destroy(&scribe->mutex);
    pthread_cond_destroy(&scribe->wake);
    g_ptr_array_unref(scribe->waiting);
    g_ptr_array_unref(scribe->writing);
    g_free(scribe->name);
    g_free(scribe->folder);
    g_free(scribe);
}

struct scribe *scribe_create(const char *name, const char *folder, int64_t quota_bytes,
                             struct error *err)
{
    struct scribe *scribe = g_new(struct scribe, 1);
    *scribe = (struct scribe){.name = g_strdup(name),
                              .folder = g_strdup(folder),
                              .waiting = history_rows_new(),
                              .writing = history_rows_new(),
                              .due_s = INFINITY,
                              .quota_bytes = quota_bytes,
                              .status.summary = summary_read(NULL)};
    pthread_mutex_init(&scribe->mutex, NULL);
    clock_cond_init(&scribe->wake);
    look(scribe, &scribe->status.summary);
    scribe->status.failure = scribe->failure;

    if (thread_start(&scribe->thread, "history", run, scribe, err))
        return scribe;
    scribe_free(scribe);
    return NULL;
}

void scribe_destroy(struct scribe *scribe)
{
    if (!scribe)
        return;
    pthread_mutex_lock(&scribe->mutex);
    scribe->is_stopping = true;
    pthread_cond_signal(&scribe->wake);
    pthread_mutex_unlock(&scribe->mutex);
    pthread_join(scribe->thread, NULL);
    scribe_free(scribe);
}

void scribe_add(struct scribe *scribe, struct history_row *row, double age_s)
{
    pthread_mutex_lock(&scribe->mutex);
    g_ptr_array_add(scribe->waiting, row);
    scribe->waiting_bytes += history_row_bytes(row);
    trim_waiting(scribe);
    bool is_sound = scribe->status.failure.code == ERROR_NONE;
    /* The first row makes the file and tries the disk, while no batch depends on it. */
    bool is_urgent = scribe->waiting_bytes > MAX_WAITING_BYTES / 2 ||
                     (scribe->status.rows_written == 0 && scribe->writing->len == 0);
    double due_s = clock_monotonic_s() + (is_sound && is_urgent ? 0 : SCRIBE_BATCH_S - age_s);
    if (due_s < scribe->due_s && (is_sound || isinf(scribe->due_s))) {
        scribe->due_s = due_s;
        pthread_cond_signal(&scribe->wake);
    }
    pthread_mutex_unlock(&scribe->mutex);
}

void scribe_set_quota(struct scribe *scribe, int64_t quota_bytes)
{
    pthread_mutex_lock(&scribe->mutex);
    scribe->quota_bytes = quota_bytes;
    pthread_mutex_unlock(&scribe->mutex);
}

GPtrArray *scribe_recent(struct scribe *scribe)
{
    GPtrArray *rows = history_rows_new();
    pthread_mutex_lock(&scribe->mutex);
    const GPtrArray *lists[] = {scribe->writing, scribe->waiting};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++)
            g_ptr_array_add(rows, history_row_ref(lists[list]->pdata[i]));
    pthread_mutex_unlock(&scribe->mutex);
    return rows;
}

struct scribe_status scribe_status(struct scribe *scribe)
{
    g_autoptr(GPtrArray) recent = scribe_recent(scribe);
    pthread_mutex_lock(&scribe->mutex);
    struct scribe_status status = scribe->status;
    pthread_mutex_unlock(&scribe->mutex);
    summary_add_rows(&status.summary, recent);
    return status;
}

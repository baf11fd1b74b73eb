#include "features/history/store/writer.h"

#include <glib/gstdio.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/history/store/quota.h"
#include "features/history/store/rollup.h"

enum {
    /* What waits for a failed disk: two minutes of 4096 bins, and some seconds of any band. */
    MAX_WAITING_BYTES = 2 << 20,
    LEAST_WAITING_ROWS = 12,
    RETRY_S = 2,
    PATIENCE_S = 2, /* with an import that holds the lock */
};

struct history_writer {
    char *name, *folder;
    pthread_t thread;

    pthread_mutex_t mutex; /* for the next group; never held over the disk */
    pthread_cond_t wake;
    GPtrArray *waiting, *writing;
    size_t waiting_bytes;
    double due_s; /* monotonic; when `waiting` must be written */
    int64_t quota_bytes;
    bool is_stopping;
    struct history_writer_status status;

    struct database *database; /* the thread's own, as are the rest */
    int64_t applied_quota_bytes, now_s;
    bool has_chores;
    struct error failure;
    GStatBuf refused_file; /* as it was when it was found unusable */
};

/* ---- The disk ---- */

static GStatBuf stat_file(const struct history_writer *history_writer)
{
    g_autofree char *path = g_build_filename(history_writer->folder, DATABASE_FILE, NULL);
    GStatBuf file = {0};
    g_stat(path, &file);
    return file;
}

static bool is_still_refused(const struct history_writer *history_writer)
{
    if (history_writer->failure.code != ERROR_DEVICE)
        return false;
    GStatBuf now = stat_file(history_writer);
    const GStatBuf *then = &history_writer->refused_file;
    return now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static void note_outcome(struct history_writer *history_writer, const struct database *database)
{
    struct error failure = {0};
    if (database)
        database_check(database, &failure);
    if (failure.code != ERROR_NONE && strcmp(failure.text, history_writer->failure.text) != 0)
        log_warning("%s: the history in %s has stopped: %s", history_writer->name,
                    history_writer->folder, failure.text);
    else if (failure.code == ERROR_NONE && history_writer->failure.code != ERROR_NONE)
        log_info("%s: the history has resumed", history_writer->name);
    history_writer->failure = failure;
    if (failure.code == ERROR_DEVICE)
        history_writer->refused_file = stat_file(history_writer);
}

static void open_database(struct history_writer *history_writer, int64_t quota_bytes)
{
    if (history_writer->database && database_has_moved(history_writer->database))
        g_clear_pointer(&history_writer->database, database_close);
    if (!history_writer->database) {
        history_writer->database = database_open_writer(history_writer->folder, PATIENCE_S);
        history_writer->applied_quota_bytes = 0;
    }
    if (history_writer->applied_quota_bytes != quota_bytes)
        quota_limit_log(history_writer->database, quota_bytes);
    history_writer->applied_quota_bytes = quota_bytes;
}

/* One transaction. Long chores are spread over several, so that new rows never wait for them. */
static bool write_rows(struct history_writer *history_writer, GPtrArray *rows, int64_t quota_bytes,
                       struct history_summary *summary)
{
    history_writer->has_chores = false;
    if (is_still_refused(history_writer))
        return false;
    open_database(history_writer, quota_bytes);
    struct database *database = history_writer->database;
    if (rows->len > 0)
        history_writer->now_s = ((struct history_row *)rows->pdata[rows->len - 1])->time.start_s;
    g_autoptr(GPtrArray) unsorted = g_ptr_array_new(); /* readers may be copying `rows` */
    g_ptr_array_extend(unsorted, rows, NULL, NULL);

    database_begin(database);
    rollup_add_rows(database, unsorted);
    bool has_chores = rollup_finished_tiles(database, history_writer->now_s);
    has_chores |= quota_enforce(database, quota_bytes, history_writer->now_s);
    struct history_summary after = summary_read(database);
    database_commit(database);

    note_outcome(history_writer, database);
    if (!database_is_sound(database)) {
        g_clear_pointer(&history_writer->database, database_close);
        return false;
    }
    history_writer->has_chores = has_chores;
    *summary = after;
    return true;
}

/* For a history that is not being written here, which an import may change. */
static void look(struct history_writer *history_writer, struct history_summary *summary)
{
    struct database *database = database_open_reader(history_writer->folder);
    struct history_summary seen = summary_read(database);
    if (!database || database_is_sound(database))
        *summary = seen;
    note_outcome(history_writer, database);
    database_close(database);
}

/* ---- The thread. Each function is called with the mutex held. ---- */

static void trim_waiting(struct history_writer *history_writer)
{
    GPtrArray *rows = history_writer->waiting;
    while (history_writer->waiting_bytes > MAX_WAITING_BYTES && rows->len > LEAST_WAITING_ROWS) {
        history_writer->waiting_bytes -= history_row_bytes(rows->pdata[0]);
        g_ptr_array_remove_index(rows, 0);
        history_writer->status.rows_dropped++;
    }
}

static void put_back(struct history_writer *history_writer, GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        g_ptr_array_insert(history_writer->waiting, (int)i, history_row_ref(rows->pdata[i]));
        history_writer->waiting_bytes += history_row_bytes(rows->pdata[i]);
    }
    trim_waiting(history_writer);
    history_writer->due_s = clock_monotonic_s() + RETRY_S;
}

static void write_batch(struct history_writer *history_writer)
{
    GPtrArray *rows = history_writer->waiting;
    history_writer->waiting = history_writer->writing;
    history_writer->writing = rows;
    history_writer->waiting_bytes = 0;
    history_writer->due_s = INFINITY;
    int64_t quota_bytes = history_writer->quota_bytes;
    struct history_summary summary = history_writer->status.summary;

    pthread_mutex_unlock(&history_writer->mutex);
    bool is_written = write_rows(history_writer, rows, quota_bytes, &summary);
    pthread_mutex_lock(&history_writer->mutex);

    history_writer->status.summary = summary;
    history_writer->status.failure = history_writer->failure;
    if (is_written)
        history_writer->status.rows_written += rows->len;
    else
        put_back(history_writer, rows);
    g_ptr_array_set_size(rows, 0);
}

static void refresh_summary(struct history_writer *history_writer)
{
    struct history_summary summary = history_writer->status.summary;
    pthread_mutex_unlock(&history_writer->mutex);
    look(history_writer, &summary);
    pthread_mutex_lock(&history_writer->mutex);
    history_writer->status.summary = summary;
    history_writer->status.failure = history_writer->failure;
}

static void *run(void *context)
{
    /* A limit on the size of files then fails the write, and does not end the process. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    struct history_writer *history_writer = context;
    pthread_mutex_lock(&history_writer->mutex);
    while (!history_writer->is_stopping) {
        double now_s = clock_monotonic_s();
        if (history_writer->has_chores || now_s >= history_writer->due_s)
            write_batch(history_writer);
        else if (!clock_wait_until(&history_writer->wake, &history_writer->mutex,
                                   fmin(history_writer->due_s, now_s + HISTORY_WRITER_BATCH_S)) &&
                 isinf(history_writer->due_s))
            refresh_summary(history_writer);
    }
    if (history_writer->waiting->len > 0)
        write_batch(history_writer);
    pthread_mutex_unlock(&history_writer->mutex);
    database_close(history_writer->database);
    return NULL;
}

/* ---- The owner's side ---- */

static void history_writer_free(struct history_writer *history_writer)
{
    pthread_mutex_destroy(&history_writer->mutex);
    pthread_cond_destroy(&history_writer->wake);
    g_ptr_array_unref(history_writer->waiting);
    g_ptr_array_unref(history_writer->writing);
    g_free(history_writer->name);
    g_free(history_writer->folder);
    g_free(history_writer);
}

struct history_writer *history_writer_create(const char *name, const char *folder,
                                             int64_t quota_bytes, struct error *err)
{
    struct history_writer *history_writer = g_new(struct history_writer, 1);
    *history_writer = (struct history_writer){.name = g_strdup(name),
                                              .folder = g_strdup(folder),
                                              .waiting = history_rows_new(),
                                              .writing = history_rows_new(),
                                              .due_s = INFINITY,
                                              .quota_bytes = quota_bytes,
                                              .status.summary = summary_read(NULL)};
    pthread_mutex_init(&history_writer->mutex, NULL);
    look(history_writer, &history_writer->status.summary);
    history_writer->status.failure = history_writer->failure;

    if (thread_start(&history_writer->thread, "history", run, history_writer, err))
        return history_writer;
    history_writer_free(history_writer);
    return NULL;
}

void history_writer_destroy(struct history_writer *history_writer)
{
    if (!history_writer)
        return;
    pthread_mutex_lock(&history_writer->mutex);
    history_writer->is_stopping = true;
    pthread_cond_signal(&history_writer->wake);
    pthread_mutex_unlock(&history_writer->mutex);
    pthread_join(history_writer->thread, NULL);
    history_writer_free(history_writer);
}

void history_writer_add(struct history_writer *history_writer, struct history_row *row,
                        double age_s)
{
    pthread_mutex_lock(&history_writer->mutex);
    g_ptr_array_add(history_writer->waiting, row);
    history_writer->waiting_bytes += history_row_bytes(row);
    trim_waiting(history_writer);
    bool is_sound = history_writer->status.failure.code == ERROR_NONE;
    /* The first row makes the file and tries the disk, while no batch depends on it. */
    bool is_urgent =
        history_writer->waiting_bytes > MAX_WAITING_BYTES / 2 ||
        (history_writer->status.rows_written == 0 && history_writer->writing->len == 0);
    double due_s =
        clock_monotonic_s() + (is_sound && is_urgent ? 0 : HISTORY_WRITER_BATCH_S - age_s);
    if (due_s < history_writer->due_s && (is_sound || isinf(history_writer->due_s))) {
        history_writer->due_s = due_s;
        pthread_cond_signal(&history_writer->wake);
    }
    pthread_mutex_unlock(&history_writer->mutex);
}

void history_writer_set_quota(struct history_writer *history_writer, int64_t quota_bytes)
{
    pthread_mutex_lock(&history_writer->mutex);
    history_writer->quota_bytes = quota_bytes;
    pthread_mutex_unlock(&history_writer->mutex);
}

GPtrArray *history_writer_recent(struct history_writer *history_writer)
{
    GPtrArray *rows = history_rows_new();
    pthread_mutex_lock(&history_writer->mutex);
    const GPtrArray *lists[] = {history_writer->writing, history_writer->waiting};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++)
            g_ptr_array_add(rows, history_row_ref(lists[list]->pdata[i]));
    pthread_mutex_unlock(&history_writer->mutex);
    return rows;
}

struct history_writer_status history_writer_status(struct history_writer *history_writer)
{
    g_autoptr(GPtrArray) recent = history_writer_recent(history_writer);
    pthread_mutex_lock(&history_writer->mutex);
    struct history_writer_status status = history_writer->status;
    pthread_mutex_unlock(&history_writer->mutex);
    summary_add_rows(&status.summary, recent);
    return status;
}

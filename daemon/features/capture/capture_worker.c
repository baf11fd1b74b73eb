#include "features/capture/capture_worker.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/queue.h"
#include "base/worker.h"
#include "features/capture/iq_range.h"

enum {
    MAX_JOBS = 1024
};

/* The rest of the ring is the time to copy. */
static const double max_fraction_of_ring = 0.75;
static const double stalled_after_s = 2;
static const double max_closing_s = 0.5;
static const double min_between_warnings_s = 60;

struct job {
    struct capture_worker *worker;
    struct capture_request request;
    struct iq_range range;
    bool is_saved;
};

struct capture_worker {
    const char *receiver_id;
    struct ring *ring;
    struct capture_dir *dir;
    struct worker thread;
    struct queue *jobs;

    /* The thread's own. */
    struct ring_cursor cursor; /* only to be woken by */
    double warned_s;

    pthread_mutex_t mutex; /* also makes each change of the jobs one with the ring's hold */
    uint64_t saving_from;  /* the first sample of the job being saved, or RING_NO_HOLD */
    char *hardware;
    struct capture_worker_status status;
};

static void job_free(void *data)
{
    g_autofree struct job *job = data;
    job->request.on_done(job->request.context, job->is_saved);
}

static bool save(void *context, struct iq_capture *capture, struct error *err)
{
    const struct job *job = context;
    struct capture_worker *worker = job->worker;
    pthread_mutex_lock(&worker->mutex);
    g_autofree char *hardware = g_strdup(worker->hardware);
    pthread_mutex_unlock(&worker->mutex);
    g_autofree char *description = g_strdup_printf("Event %" G_GUINT64_FORMAT " of receiver %s",
                                                   job->request.id, worker->receiver_id);
    capture->hardware = hardware;
    capture->description = description;
    capture->note = job->request.note;
    return capture_dir_save(worker->dir, job->request.id, capture, job->request.container, err);
}

/* The earliest samples that the jobs need. */
struct needs {
    uint64_t first_sample, end_sample;
};

static bool add_needs(void *context, void *item)
{
    struct needs *needs = context;
    const struct job *job = item;
    needs->first_sample = MIN(needs->first_sample, job->range.first_sample);
    needs->end_sample = MIN(needs->end_sample, job->range.end_sample);
    return true;
}

/* A pipe can outrun any disk, so it is held back. Call with the mutex held. */
static struct needs hold_samples(struct capture_worker *worker)
{
    struct needs needs = {worker->saving_from, UINT64_MAX};
    queue_visit(worker->jobs, add_needs, &needs);
    ring_hold(worker->ring, needs.first_sample);
    return needs;
}

static void run_job(struct capture_worker *worker, struct job *job)
{
    struct error err;
    bool is_saved = job->is_saved = iq_range_take(worker->ring, &job->range, save, job, &err);
    job_free(job);
    if (!is_saved && clock_monotonic_s() > worker->warned_s + min_between_warnings_s) {
        log_warning("%s: a capture is lost: %s", worker->receiver_id, err.text);
        worker->warned_s = clock_monotonic_s();
    }
    pthread_mutex_lock(&worker->mutex);
    worker->status.error = is_saved ? (struct error){0} : err;
    ++*(is_saved ? &worker->status.saved : &worker->status.missed);
    pthread_mutex_unlock(&worker->mutex);
}

static bool is_complete(void *next_sample, void *job)
{
    return ((struct job *)job)->range.end_sample <= *(uint64_t *)next_sample;
}

/* Saves one job whose samples have all come, or cannot, else waits until there may be one. Returns
 * whether any job was left. */
static bool step(struct capture_worker *worker)
{
    capture_dir_trim(worker->dir);
    ring_seek(worker->ring, &worker->cursor, 0);
    struct ring_extent extent = {0};
    ring_get_extent(worker->ring, &extent);
    double stalled_at_s = extent.written_s + stalled_after_s;
    bool is_over = extent.has_ended || clock_monotonic_s() >= stalled_at_s;

    pthread_mutex_lock(&worker->mutex);
    struct job *job =
        queue_pop_matching(worker->jobs, is_over ? NULL : is_complete, &extent.next_sample);
    worker->saving_from = job ? job->range.first_sample : RING_NO_HOLD;
    struct needs needs = hold_samples(worker);
    pthread_mutex_unlock(&worker->mutex);
    if (job) {
        run_job(worker, job);
        return true;
    }
    bool has_jobs = needs.end_sample != UINT64_MAX;
    if (has_jobs)
        ring_request_wake(worker->ring, &worker->cursor, needs.end_sample - extent.next_sample);
    worker_wait(&worker->thread, has_jobs ? stalled_at_s : INFINITY);
    return has_jobs;
}

static void run(void *context)
{
    struct capture_worker *worker = context;
    ring_attach(worker->ring, &worker->cursor);
    while (!worker_is_stopping(&worker->thread))
        step(worker);
    double deadline_s = clock_monotonic_s() + max_closing_s;
    while (clock_monotonic_s() < deadline_s && step(worker)) {
    }
    ring_detach(worker->ring, &worker->cursor);
}

struct capture_worker *capture_worker_start(const char *receiver_id, struct ring *ring,
                                            struct capture_dir *dir, struct error *err)
{
    struct capture_worker *worker = g_new(struct capture_worker, 1);
    *worker = (struct capture_worker){.receiver_id = receiver_id,
                                      .ring = ring,
                                      .dir = dir,
                                      .jobs = queue_create((struct queue_config){
                                          MAX_JOBS, QUEUE_DROP_NEWEST, .free_item = job_free}),
                                      .cursor = {.wake = worker_wake, .context = &worker->thread},
                                      .warned_s = -INFINITY,
                                      .saving_from = RING_NO_HOLD};
    if (!worker_start(&worker->thread, "captures", run, worker, err))
        g_clear_pointer(&worker, capture_worker_destroy);
    return worker;
}

void capture_worker_refresh(struct capture_worker *worker, const char *hardware)
{
    pthread_mutex_lock(&worker->mutex);
    g_free(worker->hardware);
    worker->hardware = g_utf8_make_valid(hardware, -1);
    pthread_mutex_unlock(&worker->mutex);
    worker_wake(&worker->thread);
}

void capture_worker_close(struct capture_worker *worker)
{
    if (worker)
        worker_join(&worker->thread);
}

void capture_worker_destroy(struct capture_worker *worker)
{
    if (!worker)
        return;
    capture_worker_close(worker);
    queue_destroy(worker->jobs);
    g_free(worker->hardware);
    g_free(worker);
}

static struct iq_range range_with_margins(const struct capture_request *request, struct ring *ring)
{
    const struct iq_capture_note *note = &request->note;
    struct ring_extent extent = {0};
    ring_get_extent(ring, &extent);
    double room =
        fmax(0, max_fraction_of_ring * (double)ring_capacity(ring) - (double)note->sample_count);
    double samples_per_s =
        fmin(extent.sample_rate_hz, room / fmax(request->before_s + request->after_s, 1e-9));
    uint64_t before = (uint64_t)llround(request->before_s * samples_per_s);
    uint64_t after = (uint64_t)llround(request->after_s * samples_per_s);
    return (struct iq_range){.subject = note,
                             .first_sample = note->first_sample - MIN(before, note->first_sample),
                             .end_sample = note->first_sample + note->sample_count + after};
}

void capture_worker_add(struct capture_worker *worker, const struct capture_request *request)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.worker = worker, .request = *request};
    job->range = range_with_margins(&job->request, worker->ring);

    pthread_mutex_lock(&worker->mutex);
    if (queue_push(worker->jobs, job)) {
        hold_samples(worker);
    } else {
        worker->status.missed++;
        error_set(&worker->status.error, ERROR_LIMIT,
                  "%d captures are waiting already; narrow the rules, or give them a holdoff_s",
                  MAX_JOBS);
    }
    pthread_mutex_unlock(&worker->mutex);
    worker_wake(&worker->thread);
}

struct capture_worker_status capture_worker_get_status(struct capture_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    struct capture_worker_status status = worker->status;
    pthread_mutex_unlock(&worker->mutex);
    return status;
}

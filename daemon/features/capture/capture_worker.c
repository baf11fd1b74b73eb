#include "features/capture/capture_worker.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "features/capture/channel_worker.h"
#include "features/capture/iq_range.h"

/* Shares of the ring. Samples wait this long for an event that began earlier, and the rest is the
 * time to copy them. */
static const double max_age_share = 0.7, copy_step_share = 0.05, reach_share = 0.9;
static const double stalled_after_s = 2;
/* Kept before an event that a rule may yet capture. */
static const double undecided_slack_s = 0.5;
static const double max_closing_s = 0.5;
static const double min_between_warnings_s = 60;

struct capture_worker {
    const char *receiver_id;
    struct ring *ring;
    struct capture_dir *dir;
    struct channel_worker *channels;
    struct worker thread;

    /* The thread's own. */
    struct ring_cursor cursor; /* only to be woken by */
    struct capture_file *file; /* the capture being written, */
    struct error failure;      /* and what the disk has refused of it */

    pthread_mutex_t mutex; /* also makes each change of the plan one with the ring's hold */
    struct capture_plan plan;
    uint64_t copying_from, undecided_from; /* or RING_NO_HOLD */
    char *hardware;
    double warned_s;
    struct capture_worker_status status;
};

static uint64_t share_of_ring(const struct capture_worker *worker, double share)
{
    return (uint64_t)(share * (double)ring_capacity(worker->ring));
}

static uint64_t first_unwritten(const struct planned_capture *capture)
{
    return MAX(capture->first_sample, capture->written_sample);
}

/* A pipe can outrun any disk, so it is held back. Call with the mutex held. */
static void hold_samples(struct capture_worker *worker)
{
    const struct planned_capture *capture = g_queue_peek_head(&worker->plan.captures);
    ring_hold(worker->ring, worker,
              MIN(MIN(worker->copying_from, worker->undecided_from),
                  capture ? first_unwritten(capture) : RING_NO_HOLD));
}

static bool append(void *context, struct iq_capture *piece, struct error *err)
{
    struct capture_worker *worker = context;
    return capture_file_append(worker->file, piece, err);
}

/* Samples that the ring has lost leave a gap. */
static void copy(struct capture_worker *worker, const struct iq_range *range)
{
    struct error err;
    if (!worker->failure.code && range->first_sample < range->end_sample &&
        !iq_range_take(worker->ring, range, append, worker, &err) && err.code != ERROR_NOT_FOUND)
        worker->failure = err;
}

static void describe(void *context, uint64_t number, char **hardware, char **description)
{
    struct capture_worker *worker = context;
    pthread_mutex_lock(&worker->mutex);
    *hardware = g_strdup(worker->hardware);
    pthread_mutex_unlock(&worker->mutex);
    *description = g_strdup_printf("Capture %" G_GUINT64_FORMAT " of receiver %s", number,
                                   worker->receiver_id);
}

static void count_result(void *context, const struct error *err)
{
    struct capture_worker *worker = context;
    pthread_mutex_lock(&worker->mutex);
    bool warns = err && clock_monotonic_s() > worker->warned_s + min_between_warnings_s;
    if (warns)
        worker->warned_s = clock_monotonic_s();
    worker->status.error = err ? *err : (struct error){0};
    ++*(err ? &worker->status.missed : &worker->status.saved);
    pthread_mutex_unlock(&worker->mutex);
    if (warns)
        log_warning("%s: a capture is lost: %s", worker->receiver_id, err->text);
}

/* The capture is closed, so only its waiters change. */
static bool save(struct capture_worker *worker, const struct planned_capture *capture,
                 struct error *err)
{
    g_autofree struct iq_capture_note *notes = planned_capture_notes(capture);
    g_autofree char *hardware = NULL, *description = NULL;
    describe(worker, capture->number, &hardware, &description);
    struct iq_capture about = {
        .notes = notes, .note_count = capture->members->len, hardware, description};
    *err = worker->failure;
    worker->failure.code = ERROR_NONE;
    bool ok = !err->code && capture_file_finish(worker->file, capture->number, &about, err);
    g_clear_pointer(&worker->file, capture_file_destroy);
    return ok;
}

/* Call with the mutex held, which it releases. */
static void pop(struct capture_worker *worker, bool is_saved)
{
    GArray *waiters =
        ((struct planned_capture *)g_queue_peek_head(&worker->plan.captures))->waiters;
    capture_plan_pop(&worker->plan);
    pthread_mutex_unlock(&worker->mutex);
    capture_waiters_call(waiters, is_saved);
}

static void finish(struct capture_worker *worker, const struct planned_capture *capture)
{
    struct error err;
    bool is_saved = save(worker, capture, &err);
    count_result(worker, is_saved ? NULL : &err);
    pthread_mutex_lock(&worker->mutex);
    pop(worker, is_saved);
}

/* Whether no more can join the first capture, or the ring allows no more waiting for that. */
static bool is_complete(const struct capture_worker *worker, const struct planned_capture *capture,
                        const struct ring_extent *extent)
{
    uint64_t settled = worker->plan.settled_sample;
    if (worker_is_stopping(&worker->thread) || (extent->has_ended && settled == UINT64_MAX))
        return true;
    if (planned_capture_is_growing(capture))
        return false;
    if (!extent->has_ended && clock_monotonic_s() >= extent->written_s + stalled_after_s)
        return true;
    return extent->next_sample >= capture->end_sample &&
           (settled >= capture->end_sample + capture->wait_samples ||
            extent->next_sample >= capture->end_sample + share_of_ring(worker, max_age_share));
}

/* Copies or saves what is due of the first capture, else waits until something may be. Returns
 * whether there was one. */
static bool step(struct capture_worker *worker)
{
    capture_dir_trim(worker->dir);
    ring_seek(worker->ring, &worker->cursor, 0);
    struct ring_extent extent = {0};
    ring_get_extent(worker->ring, &extent);

    pthread_mutex_lock(&worker->mutex);
    struct planned_capture *capture = g_queue_peek_head(&worker->plan.captures);
    struct iq_range range = {0};
    bool is_due = false;
    if (capture) {
        range = (struct iq_range){.tuning = &capture->tuning,
                                  first_unwritten(capture),
                                  MIN(capture->end_sample, extent.next_sample)};
        capture->is_closed = is_complete(worker, capture, &extent);
        is_due = capture->is_closed ||
                 (range.first_sample < range.end_sample &&
                  extent.next_sample >= range.first_sample + share_of_ring(worker, max_age_share));
        capture->written_sample = is_due ? range.end_sample : capture->written_sample;
        if (is_due && !worker->file)
            worker->file = capture_file_create(worker->dir, capture->container);
    }
    worker->copying_from = is_due ? range.first_sample : RING_NO_HOLD;
    hold_samples(worker);
    pthread_mutex_unlock(&worker->mutex);

    if (is_due) {
        copy(worker, &range);
        if (capture->is_closed)
            finish(worker, capture);
        return true;
    }
    double stalled_at_s = extent.written_s + stalled_after_s;
    if (capture && !extent.has_ended)
        ring_request_wake(worker->ring, &worker->cursor, share_of_ring(worker, copy_step_share));
    worker_wait(&worker->thread,
                capture && stalled_at_s > clock_monotonic_s() ? stalled_at_s : INFINITY);
    return capture != NULL;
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

struct capture_worker *capture_worker_start(const char *receiver_id,
                                            const struct opencl_context *opencl, struct ring *ring,
                                            struct capture_dir *dir, struct error *err)
{
    struct capture_worker *worker = g_new(struct capture_worker, 1);
    *worker = (struct capture_worker){.receiver_id = receiver_id,
                                      .ring = ring,
                                      .dir = dir,
                                      .cursor = {.wake = worker_wake, .context = &worker->thread},
                                      .warned_s = -INFINITY,
                                      .copying_from = RING_NO_HOLD,
                                      .undecided_from = RING_NO_HOLD};
    worker->channels = channel_worker_create(
        &(struct channel_worker_config){opencl, ring, dir, describe, count_result, worker});
    bool has_samples = ring_capacity(ring) > 1;
    if (has_samples && !worker_start(&worker->thread, "captures", run, worker, err))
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
    if (!worker)
        return;
    worker_stop(&worker->thread);
    channel_worker_close(worker->channels);
    worker_join(&worker->thread);
}

void capture_worker_destroy(struct capture_worker *worker)
{
    if (!worker)
        return;
    capture_worker_close(worker);
    while (worker->plan.captures.length > 0) {
        pthread_mutex_lock(&worker->mutex);
        pop(worker, false);
    }
    channel_worker_destroy(worker->channels);
    capture_file_destroy(worker->file);
    g_free(worker->hardware);
    g_free(worker);
}

uint64_t capture_worker_add(struct capture_worker *worker, const struct capture_request *request,
                            bool *is_truncated)
{
    struct ring_extent extent = {0};
    ring_get_extent(worker->ring, &extent);
    double quota_bytes = capture_dir_get_status(worker->dir).quota_bytes;
    pthread_mutex_lock(&worker->mutex);
    worker->plan.oldest_sample =
        extent.next_sample - MIN(extent.next_sample, share_of_ring(worker, reach_share));
    if (worker->undecided_from != RING_NO_HOLD &&
        worker->undecided_from + ring_capacity(worker->ring) >= extent.next_sample)
        worker->plan.oldest_sample = MIN(worker->plan.oldest_sample, worker->undecided_from);
    worker->plan.quota_bytes = quota_bytes;
    bool is_channel = request->number ? channel_worker_has(worker->channels, request->number)
                                      : request->is_channel;
    uint64_t number = is_channel ? channel_worker_add(worker->channels, request,
                                                      worker->plan.oldest_sample, is_truncated)
                                 : capture_plan_add(&worker->plan, request, is_truncated);
    if (!number && !request->is_ongoing) {
        worker->status.missed++;
        error_set(&worker->status.error, ERROR_LIMIT,
                  "an event came too late for its capture; raise rewind_s, or narrow the rules");
    }
    hold_samples(worker);
    pthread_mutex_unlock(&worker->mutex);
    worker_wake(&worker->thread);
    return number;
}

void capture_worker_settle(struct capture_worker *worker, uint64_t settled, uint64_t undecided,
                           uint64_t now)
{
    struct ring_extent extent = {0};
    ring_get_extent(worker->ring, &extent);
    uint64_t slack = (uint64_t)(undecided_slack_s * extent.sample_rate_hz);
    uint64_t from = undecided - MIN(undecided, slack);
    /* The detector must get the samples for its next call, or the hold would never end. */
    bool fits =
        undecided != UINT64_MAX && now + 2 * slack < from + share_of_ring(worker, reach_share);
    channel_worker_settle(worker->channels, settled);
    pthread_mutex_lock(&worker->mutex);
    worker->plan.settled_sample = settled;
    worker->undecided_from = fits ? from : RING_NO_HOLD;
    hold_samples(worker);
    if (worker->plan.captures.length > 0)
        worker_wake(&worker->thread);
    pthread_mutex_unlock(&worker->mutex);
}

void capture_worker_notify(struct capture_worker *worker, uint64_t number,
                           capture_callback *on_done, void *context)
{
    pthread_mutex_lock(&worker->mutex);
    struct planned_capture *capture = capture_plan_find(&worker->plan, number);
    struct capture_waiter waiter = {on_done, context};
    if (capture)
        planned_capture_add_waiter(capture, waiter);
    pthread_mutex_unlock(&worker->mutex);
    if (!capture && !channel_worker_notify(worker->channels, number, waiter)) {
        g_autofree char *name = capture_dir_name_of(worker->dir, number);
        on_done(context, name != NULL);
    }
}

struct capture_worker_status capture_worker_get_status(struct capture_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    struct capture_worker_status status = worker->status;
    pthread_mutex_unlock(&worker->mutex);
    return status;
}

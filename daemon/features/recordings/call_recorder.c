/* The thread that runs a receiver's schedule of calls. It sleeps while there is none. */
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "features/recordings/calls/schedule.h"

enum {
    MAX_REQUESTS = 4096
};

const char *const recording_mode_names[] = {"am", "nfm", "wfm", "usb", "lsb", "cw", "auto", NULL};

/* Shares of the ring. A hold leaves the writer room for the samples that would end it. */
static const double most_held_share = 0.75, most_batch_share = 0.05;
static const double batch_s = 0.2;
/* The recorder reads from this long before an event. */
static const double lead_s = 0.4;
static const double stalled_after_s = 2;
static const double min_between_warnings_s = 60;

struct waiter {
    struct call_place place;
    call_callback *on_done;
    void *context;
};

struct call_recorder {
    struct call_recorder_config config;
    struct call_files *files;
    struct worker thread;
    _Atomic double closing_deadline_s;
    _Atomic double likely_rate_hz; /* 0 until it is told */

    /* The thread's own. */
    struct schedule *schedule;
    struct ring_cursor cursor; /* only to be woken by */
    GArray *taken_waiters;
    uint64_t taken_settled_sample;
    double warned_s, prepared_rate_hz;

    pthread_mutex_t mutex;
    GArray *requests, *waiters; /* that the thread has yet to take */
    uint64_t requested_from;    /* the ring's hold for them */
    uint64_t settled_sample;
    bool has_waiters, is_closed;
    struct call_recorder_status status;
};

static uint64_t share_of_ring(const struct call_recorder *recorder, double share)
{
    return (uint64_t)(share * (double)ring_capacity(recorder->config.ring));
}

static struct call_request *request_at(const struct call_recorder *recorder, guint index)
{
    return &g_array_index(recorder->requests, struct call_request, index);
}

static void on_outcome(void *context, enum call_outcome outcome, const struct error *err)
{
    struct call_recorder *recorder = context;
    bool is_missed = outcome == CALL_DAMAGED || outcome == CALL_LOST;
    if (is_missed && clock_monotonic_s() > recorder->warned_s + min_between_warnings_s) {
        log_warning("%s: %s", recorder->config.name, err->text);
        recorder->warned_s = clock_monotonic_s();
    }
    pthread_mutex_lock(&recorder->mutex);
    struct call_recorder_status *status = &recorder->status;
    status->saved += outcome == CALL_SAVED || outcome == CALL_DAMAGED;
    status->missed += is_missed;
    status->skipped += outcome == CALL_SKIPPED;
    if (is_missed || outcome == CALL_SAVED)
        status->error = *err;
    pthread_mutex_unlock(&recorder->mutex);
}

static void answer(struct call_recorder *recorder, const struct waiter *waiter)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    call_files_find(recorder->files, &waiter->place, names);
    waiter->on_done(waiter->context, names->len > 0);
}

static void answer_waiters(struct call_recorder *recorder)
{
    GArray *waiters = recorder->taken_waiters;
    guint kept = 0;
    for (guint i = 0; i < waiters->len; i++) {
        struct waiter waiter = g_array_index(waiters, struct waiter, i);
        if (recorder->schedule && schedule_is_busy_with(recorder->schedule, &waiter.place,
                                                        recorder->taken_settled_sample))
            g_array_index(waiters, struct waiter, kept++) = waiter;
        else
            answer(recorder, &waiter);
    }
    g_array_set_size(waiters, kept);
}

static void hold_samples(struct call_recorder *recorder)
{
    uint64_t needed = schedule_needed_sample(recorder->schedule);
    uint64_t limit = needed - MIN(needed, share_of_ring(recorder, most_held_share));
    ring_hold(recorder->config.ring, recorder,
              MAX(schedule_oldest_sample(recorder->schedule), limit));
}

/* Waiters are taken with the requests, so that none is answered before its event is known. */
static void take_requests(struct call_recorder *recorder)
{
    pthread_mutex_lock(&recorder->mutex);
    g_autoptr(GArray) requests =
        recorder->requests->len > 0 ? g_array_copy(recorder->requests) : NULL;
    g_array_set_size(recorder->requests, 0);
    g_array_append_vals(recorder->taken_waiters, recorder->waiters->data, recorder->waiters->len);
    g_array_set_size(recorder->waiters, 0);
    bool is_holding = recorder->requested_from != RING_NO_HOLD;
    recorder->has_waiters = recorder->taken_waiters->len > 0;
    recorder->taken_settled_sample = recorder->settled_sample;
    recorder->status.active = schedule_count_recording(recorder->schedule);
    pthread_mutex_unlock(&recorder->mutex);
    if (!is_holding)
        return;
    for (guint i = 0; requests && i < requests->len; i++)
        schedule_add(recorder->schedule, &g_array_index(requests, struct call_request, i));
    hold_samples(recorder);
    pthread_mutex_lock(&recorder->mutex);
    if (recorder->requests->len == 0) {
        recorder->requested_from = RING_NO_HOLD;
        ring_hold(recorder->config.ring, &recorder->requested_from, RING_NO_HOLD);
    }
    pthread_mutex_unlock(&recorder->mutex);
}

/* When the rest of a call is taken to be lost. A pipe may pause for any time. */
static double stall_time_s(const struct call_recorder *recorder, const struct ring_extent *extent)
{
    struct ring_span newest;
    return ring_find(recorder->config.ring, extent->next_sample - 1, &newest) && newest.is_paced
               ? extent->written_s + stalled_after_s
               : INFINITY;
}

/* Reads a block, or waits until one may be there. Returns whether there was work. */
static bool step(struct call_recorder *recorder)
{
    struct ring *ring = recorder->config.ring;
    bool is_stopping = worker_is_stopping(&recorder->thread);
    take_requests(recorder);
    double rate_hz = recorder->likely_rate_hz;
    if (rate_hz != recorder->prepared_rate_hz && !is_stopping &&
        schedule_prepare(recorder->schedule, rate_hz))
        recorder->prepared_rate_hz = rate_hz;
    schedule_settle(recorder->schedule, recorder->taken_settled_sample);
    answer_waiters(recorder);
    uint64_t needed = schedule_needed_sample(recorder->schedule);
    struct ring_extent extent = {0};
    ring_seek(ring, &recorder->cursor, 0);
    if (needed == 0 || !ring_get_extent(ring, &extent)) {
        worker_wait(&recorder->thread, INFINITY);
        return !is_stopping;
    }
    double stalled_s = stall_time_s(recorder, &extent);
    if (needed <= extent.next_sample || extent.has_ended || is_stopping ||
        clock_monotonic_s() >= stalled_s) {
        schedule_step(recorder->schedule);
        hold_samples(recorder);
        return true;
    }
    /* A radio's samples are gathered, which costs less than waking for each block. */
    uint64_t batch = isinf(stalled_s) ? 0
                                      : MIN((uint64_t)(batch_s * extent.sample_rate_hz),
                                            share_of_ring(recorder, most_batch_share));
    uint64_t backlog = ring_backlog(ring, &recorder->cursor);
    ring_request_wake(ring, &recorder->cursor,
                      backlog > 0 ? 1 : MAX(needed - extent.next_sample, batch));
    worker_wait(&recorder->thread, stalled_s);
    return true;
}

static void run(void *context)
{
    struct call_recorder *recorder = context;
    struct ring *ring = recorder->config.ring;
    recorder->schedule = schedule_create(
        &(struct schedule_config){recorder->config.opencl, ring, recorder->files, on_outcome,
                                  recorder, recorder->config.keeps_all});
    ring_attach(ring, &recorder->cursor);
    while (step(recorder) && clock_monotonic_s() < recorder->closing_deadline_s) {
    }
    ring_detach(ring, &recorder->cursor);
    g_clear_pointer(&recorder->schedule, schedule_destroy);
    ring_hold(ring, recorder, RING_NO_HOLD);
}

struct call_recorder *call_recorder_start(const struct call_recorder_config *config,
                                          struct error *err)
{
    struct call_recorder *recorder = g_new(struct call_recorder, 1);
    *recorder =
        (struct call_recorder){*config,
                               call_files_open(config->dir),
                               .closing_deadline_s = INFINITY,
                               .cursor = {.wake = worker_wake, .context = &recorder->thread},
                               .taken_waiters = g_array_new(false, false, sizeof(struct waiter)),
                               .warned_s = -INFINITY,
                               .requests = g_array_new(false, false, sizeof(struct call_request)),
                               .waiters = g_array_new(false, false, sizeof(struct waiter)),
                               .requested_from = RING_NO_HOLD};
    if (!config->has_no_samples &&
        !worker_start(&recorder->thread, "recordings", run, recorder, err))
        g_clear_pointer(&recorder, call_recorder_destroy);
    return recorder;
}

void call_recorder_close(struct call_recorder *recorder, double timeout_s)
{
    if (!recorder)
        return;
    recorder->closing_deadline_s = clock_monotonic_s() + timeout_s;
    worker_join(&recorder->thread);
    pthread_mutex_lock(&recorder->mutex);
    recorder->is_closed = true;
    recorder->status.active = 0;
    g_array_append_vals(recorder->taken_waiters, recorder->waiters->data, recorder->waiters->len);
    g_array_set_size(recorder->waiters, 0);
    pthread_mutex_unlock(&recorder->mutex);
    ring_hold(recorder->config.ring, &recorder->requested_from, RING_NO_HOLD);
    call_recorder_settle(recorder, UINT64_MAX, UINT64_MAX, 0);
    answer_waiters(recorder);
}

void call_recorder_destroy(struct call_recorder *recorder)
{
    if (!recorder)
        return;
    call_recorder_close(recorder, 0);
    g_array_unref(recorder->requests);
    g_array_unref(recorder->waiters);
    g_array_unref(recorder->taken_waiters);
    call_files_destroy(recorder->files);
    g_free(recorder);
}

void call_recorder_prepare(struct call_recorder *recorder, double rate_hz)
{
    if (atomic_exchange(&recorder->likely_rate_hz, rate_hz) != rate_hz)
        worker_wake(&recorder->thread);
}

/* The thread may be held up for long, by the compiler above all. What the ring loses meanwhile is
 * counted at once, unless the thread may be waiting for that event's end. Call with the mutex held.
 */
static void drop_overwritten(struct call_recorder *recorder)
{
    struct ring_span oldest;
    if (recorder->requests->len == 0 || !ring_find(recorder->config.ring, 0, &oldest))
        return;
    guint kept = 0;
    for (guint i = 0; i < recorder->requests->len; i++) {
        const struct call_request *request = request_at(recorder, i);
        if (request->key != 0 ||
            request->first_sample + request->sample_count >= oldest.first_sample) {
            if (kept++ < i)
                *request_at(recorder, kept - 1) = *request;
        } else if (schedule_may_record(request, recorder->config.keeps_all)) {
            recorder->status.missed++;
            error_set(&recorder->status.error, ERROR_LIMIT, CALL_OVERWRITTEN_TEXT);
        }
    }
    g_array_set_size(recorder->requests, kept);
}

/* Only the latest news of an event counts. Call with the mutex held. */
static void drop_outdated(struct call_recorder *recorder, uint64_t key)
{
    for (guint i = recorder->requests->len; key != 0 && i-- > 0;)
        if (request_at(recorder, i)->is_ongoing && request_at(recorder, i)->key == key)
            g_array_remove_index(recorder->requests, i);
}

void call_recorder_add(struct call_recorder *recorder, const struct call_request *request)
{
    uint64_t lead = (uint64_t)(lead_s * request->tuning.sample_rate_hz);
    uint64_t from = request->first_sample - MIN(request->first_sample, lead);
    pthread_mutex_lock(&recorder->mutex);
    drop_outdated(recorder, request->key);
    drop_overwritten(recorder);
    if (recorder->is_closed || recorder->requests->len >= MAX_REQUESTS) {
        recorder->status.missed += !request->is_ongoing;
    } else {
        g_array_append_val(recorder->requests, *request);
        recorder->requested_from = MIN(recorder->requested_from, from);
        ring_hold(recorder->config.ring, &recorder->requested_from, recorder->requested_from);
    }
    pthread_mutex_unlock(&recorder->mutex);
    worker_wake(&recorder->thread);
}

void call_recorder_settle(struct call_recorder *recorder, uint64_t settled, uint64_t undecided,
                          uint64_t now)
{
    struct ring_extent extent = {0};
    if (undecided != UINT64_MAX)
        ring_get_extent(recorder->config.ring, &extent);
    uint64_t lead = (uint64_t)(lead_s * extent.sample_rate_hz),
             from = undecided - MIN(undecided, lead);
    /* The detector must get the samples for its next call, or the hold would never end. */
    bool fits =
        undecided != UINT64_MAX && now + 2 * lead < from + share_of_ring(recorder, most_held_share);
    ring_hold(recorder->config.ring, &recorder->settled_sample, fits ? from : RING_NO_HOLD);
    pthread_mutex_lock(&recorder->mutex);
    recorder->settled_sample = settled;
    if (recorder->has_waiters)
        worker_wake(&recorder->thread);
    pthread_mutex_unlock(&recorder->mutex);
}

void call_recorder_notify(struct call_recorder *recorder, const struct call_place *place,
                          call_callback *on_done, void *context)
{
    struct waiter waiter = {*place, on_done, context};
    pthread_mutex_lock(&recorder->mutex);
    bool is_closed = recorder->is_closed;
    if (!is_closed)
        g_array_append_val(recorder->waiters, waiter);
    pthread_mutex_unlock(&recorder->mutex);
    if (is_closed)
        answer(recorder, &waiter);
    else
        worker_wake(&recorder->thread);
}

void call_recorder_find(struct call_recorder *recorder, const struct call_place *place,
                        GPtrArray *names)
{
    call_files_find(recorder->files, place, names);
}

GArray *call_recorder_list(struct call_recorder *recorder, double from_s, double to_s)
{
    return call_files_list(recorder->files, from_s, to_s);
}

struct call_recorder_status call_recorder_get_status(struct call_recorder *recorder)
{
    pthread_mutex_lock(&recorder->mutex);
    drop_overwritten(recorder);
    struct call_recorder_status status = recorder->status;
    pthread_mutex_unlock(&recorder->mutex);
    return status;
}

#include "features/events/detector_worker.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/events/detect/detector.h"

enum {
    READ_BYTES = 1 << 16
};

/* Building a kernel can hold up the driver, so the first frames go first. */
static const double head_start_s = 0.25;
/* A radio's blocks are left to gather, which costs less than waking for each. */
static const double nap_s = 0.05;
/* After this much silence, the samples that wait for a batch are searched; */
static const double pause_s = 0.2;
/* after this much from a source with a clock, the events under way will not go on. */
static const double outage_s = 2;
static const double retry_s = 1;

struct detector_worker {
    const struct opencl_context *opencl;
    struct ring *ring;
    detector_worker_callback *on_event;
    void *context;
    pthread_t thread;

    /* The thread's own. */
    struct ring_cursor cursor;
    struct detector *detector; /* NULL while it is off or has failed */
    struct ring_span last;     /* its count is 0 before the first samples */
    double last_read_s, retry_at_s;
    uint64_t dropped_before; /* by earlier detectors */
    void *samples;

    pthread_mutex_t callback_mutex; /* held during a callback, which may take the other */
    bool may_call;

    pthread_mutex_t mutex;
    pthread_cond_t stopping;
    bool is_stopping;
    double stepped_s;
    struct detector_worker_settings settings;
    struct detector_worker_status status;
};

static void pass_event(void *context, const struct event *event)
{
    struct detector_worker *detector_worker = context;
    pthread_mutex_lock(&detector_worker->callback_mutex);
    if (detector_worker->may_call)
        detector_worker->on_event(detector_worker->context, event);
    pthread_mutex_unlock(&detector_worker->callback_mutex);
    pthread_mutex_lock(&detector_worker->mutex);
    detector_worker->status.events++;
    pthread_mutex_unlock(&detector_worker->mutex);
}

/* Returns false when the thread should exit. */
static bool nap(struct detector_worker *detector_worker, double duration_s)
{
    double deadline_s = clock_monotonic_s() + duration_s;
    pthread_mutex_lock(&detector_worker->mutex);
    while (!detector_worker->is_stopping &&
           clock_wait_until(&detector_worker->stopping, &detector_worker->mutex, deadline_s)) {
    }
    bool goes_on = !detector_worker->is_stopping;
    pthread_mutex_unlock(&detector_worker->mutex);
    return goes_on;
}

static uint64_t dropped_so_far(const struct detector_worker *detector_worker)
{
    return detector_worker->dropped_before +
           (detector_worker->detector ? detector_dropped(detector_worker->detector) : 0);
}

static void put_down(struct detector_worker *detector_worker)
{
    detector_worker->dropped_before = dropped_so_far(detector_worker);
    g_clear_pointer(&detector_worker->detector, detector_destroy);
}

static void note_progress(struct detector_worker *detector_worker, uint64_t examined,
                          uint64_t skipped)
{
    pthread_mutex_lock(&detector_worker->mutex);
    struct detector_worker_status *status = &detector_worker->status;
    status->is_ready = examined > 0;
    status->samples_examined += examined;
    status->samples_skipped += skipped;
    status->events_dropped = dropped_so_far(detector_worker);
    if (examined > 0 || !detector_worker->settings.is_on)
        status->error.code = ERROR_NONE;
    pthread_mutex_unlock(&detector_worker->mutex);
}

static void fail(struct detector_worker *detector_worker, const struct error *err)
{
    put_down(detector_worker);
    detector_worker->retry_at_s = clock_monotonic_s() + retry_s;
    pthread_mutex_lock(&detector_worker->mutex);
    bool is_news = detector_worker->status.error.code == ERROR_NONE;
    detector_worker->status.error = *err;
    detector_worker->status.is_ready = false;
    pthread_mutex_unlock(&detector_worker->mutex);
    if (is_news)
        log_error("%s; no events are detected until that works", err->text);
}

static void end_run(struct detector_worker *detector_worker)
{
    struct error err;
    if (detector_worker->detector && !detector_end_run(detector_worker->detector, &err))
        fail(detector_worker, &err);
}

static void examine(struct detector_worker *detector_worker, const struct ring_span *span,
                    double margin_db)
{
    struct detector_input input = {
        .samples = detector_worker->samples,
        .count = MIN(span->count, READ_BYTES / iq_sample_bytes(span->params.tuning.format)),
        .tuning = span->params.tuning,
        .swap_iq = span->params.analysis.swap_iq,
        .first_sample = span->first_sample,
        .time_s = span->time_s};
    if (!ring_read(detector_worker->ring, &detector_worker->cursor, detector_worker->samples,
                   input.count))
        return; /* overrun meanwhile: the next peek counts it */
    if (!detector_worker->detector)
        detector_worker->detector =
            detector_create(detector_worker->opencl, pass_event, detector_worker);
    detector_set_margin(detector_worker->detector, margin_db);
    struct error err;
    bool ok = detector_push(detector_worker->detector, &input, &err);
    if (!ok)
        fail(detector_worker, &err);
    note_progress(detector_worker, ok ? input.count : 0, ok ? 0 : input.count);
}

static void take(struct detector_worker *detector_worker, const struct ring_span *span,
                 struct detector_worker_settings settings)
{
    if (detector_worker->last.count == 0 && span->is_paced && !nap(detector_worker, head_start_s))
        return;
    bool rests = !settings.is_on || span->params.is_sweeping;
    if (rests || span->run != detector_worker->last.run)
        end_run(detector_worker);
    if (!settings.is_on)
        put_down(detector_worker);
    detector_worker->last = *span;
    if (!rests && clock_monotonic_s() >= detector_worker->retry_at_s)
        examine(detector_worker, span, settings.margin_db);
    else if (ring_read(detector_worker->ring, &detector_worker->cursor, NULL, span->count))
        note_progress(detector_worker, 0, rests ? 0 : span->count);
    detector_worker->last_read_s = clock_monotonic_s();
}

static void idle(struct detector_worker *detector_worker)
{
    double silence_s = clock_monotonic_s() - detector_worker->last_read_s;
    struct error err;
    if (detector_worker->detector && silence_s >= pause_s &&
        !detector_catch_up(detector_worker->detector, &err))
        fail(detector_worker, &err);
    if (!detector_worker->last.is_paced)
        return;
    if (silence_s >= outage_s)
        end_run(detector_worker);
    nap(detector_worker, silence_s < outage_s ? nap_s : pause_s);
}

/* Returns false when the thread should exit. */
static bool check_in(struct detector_worker *detector_worker,
                     struct detector_worker_settings *settings)
{
    pthread_mutex_lock(&detector_worker->mutex);
    *settings = detector_worker->settings;
    detector_worker->stepped_s = clock_monotonic_s();
    bool goes_on = !detector_worker->is_stopping;
    pthread_mutex_unlock(&detector_worker->mutex);
    return goes_on;
}

static void *run(void *context)
{
    struct detector_worker *detector_worker = context;
    struct detector_worker_settings settings;
    enum ring_result result = RING_EMPTY;
    while (result != RING_ENDED) {
        struct ring_span span;
        uint64_t skipped = 0;
        result = ring_peek(detector_worker->ring, &detector_worker->cursor,
                           detector_worker->last.is_paced ? 0 : pause_s, &span, &skipped);
        if (!check_in(detector_worker, &settings))
            break;
        if (skipped > 0 && settings.is_on)
            note_progress(detector_worker, 0, skipped);
        if (result == RING_SAMPLES)
            take(detector_worker, &span, settings);
        else if (result == RING_EMPTY)
            idle(detector_worker);
        else
            end_run(detector_worker);
    }
    ring_detach(detector_worker->ring, &detector_worker->cursor);
    put_down(detector_worker);
    pthread_mutex_lock(&detector_worker->mutex);
    detector_worker->status.has_finished = true;
    detector_worker->status.events_dropped = detector_worker->dropped_before;
    pthread_mutex_unlock(&detector_worker->mutex);
    return NULL;
}

static void detector_worker_free(struct detector_worker *detector_worker)
{
    pthread_mutex_destroy(&detector_worker->callback_mutex);
    pthread_mutex_destroy(&detector_worker->mutex);
    pthread_cond_destroy(&detector_worker->stopping);
    g_free(detector_worker->samples);
    g_free(detector_worker);
}

struct detector_worker *detector_worker_start(const struct opencl_context *opencl,
                                              struct ring *ring,
                                              struct detector_worker_settings settings,
                                              detector_worker_callback *on_event, void *context,
                                              struct error *err)
{
    struct detector_worker *detector_worker = g_new(struct detector_worker, 1);
    *detector_worker = (struct detector_worker){.opencl = opencl,
                                                .ring = ring,
                                                .on_event = on_event,
                                                .context = context,
                                                .samples = g_malloc(READ_BYTES),
                                                .may_call = true,
                                                .stepped_s = clock_monotonic_s(),
                                                .settings = settings};
    pthread_mutex_init(&detector_worker->callback_mutex, NULL);
    pthread_mutex_init(&detector_worker->mutex, NULL);
    ring_attach(ring, &detector_worker->cursor, SIZE_MAX, true);
    if (!thread_start(&detector_worker->thread, "lookout", run, detector_worker, err)) {
        ring_detach(ring, &detector_worker->cursor);
        detector_worker_free(detector_worker);
        return NULL;
    }
    return detector_worker;
}

void detector_worker_stop(struct detector_worker *detector_worker)
{
    pthread_mutex_lock(&detector_worker->mutex);
    detector_worker->is_stopping = true;
    pthread_cond_signal(&detector_worker->stopping);
    pthread_mutex_unlock(&detector_worker->mutex);
    pthread_mutex_lock(&detector_worker->callback_mutex);
    detector_worker->may_call = false;
    pthread_mutex_unlock(&detector_worker->callback_mutex);
}

void detector_worker_destroy(struct detector_worker *detector_worker)
{
    if (!detector_worker)
        return;
    detector_worker_stop(detector_worker);
    pthread_join(detector_worker->thread, NULL);
    detector_worker_free(detector_worker);
}

void detector_worker_apply(struct detector_worker *detector_worker,
                           struct detector_worker_settings settings)
{
    pthread_mutex_lock(&detector_worker->mutex);
    detector_worker->settings = settings;
    pthread_mutex_unlock(&detector_worker->mutex);
}

struct detector_worker_status detector_worker_get_status(struct detector_worker *detector_worker)
{
    pthread_mutex_lock(&detector_worker->mutex);
    struct detector_worker_status status = detector_worker->status;
    status.is_ready = status.is_ready && detector_worker->settings.is_on;
    status.stuck_s = status.has_finished ? 0 : clock_monotonic_s() - detector_worker->stepped_s;
    pthread_mutex_unlock(&detector_worker->mutex);
    return status;
}

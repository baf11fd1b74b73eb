#include "features/events/detector_worker.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "features/events/detect/detector.h"

/* Building a kernel can hold up the driver, so the first frames go first. */
static const double start_delay_s = 0.25;
static const double batch_s = 0.05;
/* After this much silence, the samples that wait for a full batch of FFTs are searched. */
static const double pause_s = 0.2;

struct detector_worker {
    const struct opencl_context *opencl;
    struct ring_reader *reader;

    /* The reader's thread's own. */
    struct detector *detector; /* NULL while it is off or has failed */
    uint64_t dropped_before;   /* by earlier detectors */

    pthread_mutex_t mutex;              /* held during a callback */
    detector_worker_callback *on_event; /* NULL after the stop */
    void *context;

    atomic_bool is_on, is_ready;
    _Atomic double margin_db;
    _Atomic uint64_t events, events_dropped;
};

static void pass_event(void *context, const struct event *event)
{
    struct detector_worker *worker = context;
    pthread_mutex_lock(&worker->mutex);
    if (worker->on_event)
        worker->on_event(worker->context, event);
    pthread_mutex_unlock(&worker->mutex);
    worker->events++;
}

static bool wants(void *context, const struct ring_span *span)
{
    struct detector_worker *worker = context;
    bool is_wanted = worker->is_on && !span->params.is_sweeping;
    if (!is_wanted)
        worker->is_ready = false;
    return is_wanted;
}

static void count_dropped(struct detector_worker *worker)
{
    if (worker->detector)
        worker->events_dropped = worker->dropped_before + detector_dropped(worker->detector);
}

static void release(void *context)
{
    struct detector_worker *worker = context;
    count_dropped(worker);
    worker->dropped_before = worker->events_dropped;
    worker->is_ready = false;
    g_clear_pointer(&worker->detector, detector_destroy);
}

static bool on_samples(void *context, const struct ring_span *span, const void *samples,
                       struct error *err)
{
    struct detector_worker *worker = context;
    if (!worker->detector)
        worker->detector = detector_create(worker->opencl, pass_event, worker);
    detector_set_margin(worker->detector, worker->margin_db);
    struct detector_input input = {.samples = samples,
                                   .count = span->count,
                                   .tuning = span->params.tuning,
                                   .swap_iq = span->params.analysis.swap_iq,
                                   .first_sample = span->first_sample,
                                   .time_s = span->time_s};
    if (!detector_push(worker->detector, &input, err))
        return false;
    count_dropped(worker);
    worker->is_ready = true;
    ring_reader_succeed(worker->reader);
    return true;
}

static bool on_break(void *context, enum ring_break reason G_GNUC_UNUSED, struct error *err)
{
    struct detector_worker *worker = context;
    bool ok = !worker->detector || detector_end_run(worker->detector, err);
    count_dropped(worker);
    if (!worker->is_on)
        release(worker);
    return ok;
}

static bool on_idle(void *context, double read_s, double *deadline_s, struct error *err)
{
    struct detector_worker *worker = context;
    if (!worker->detector)
        return true;
    if (!worker->is_on)
        return on_break(worker, BREAK_GAP, err);
    if (clock_monotonic_s() >= read_s + pause_s)
        return detector_catch_up(worker->detector, err);
    *deadline_s = fmin(*deadline_s, read_s + pause_s);
    return true;
}

static uint64_t on_failure(void *context, const struct error *err G_GNUC_UNUSED,
                           unsigned failures G_GNUC_UNUSED)
{
    release(context);
    return 0;
}

struct detector_worker *detector_worker_create(const struct opencl_context *opencl,
                                               struct ring *ring,
                                               detector_worker_callback *on_event, void *context)
{
    static const struct ring_consumer consumer = {.wants = wants,
                                                  .on_samples = on_samples,
                                                  .on_break = on_break,
                                                  .on_idle = on_idle,
                                                  .on_failure = on_failure,
                                                  .on_pause = release};
    struct detector_worker *worker = g_new(struct detector_worker, 1);
    *worker = (struct detector_worker){.opencl = opencl, .on_event = on_event, .context = context};
    worker->reader = ring_reader_create(
        &(struct ring_reader_config){.name = "detector",
                                     .ring = ring,
                                     .consumer = &consumer,
                                     .context = worker,
                                     .consequence = "no events are detected until that works",
                                     .sets_pace = true,
                                     .start_delay_s = start_delay_s,
                                     .batch_s = batch_s});
    return worker;
}

bool detector_worker_start(struct detector_worker *worker, struct error *err)
{
    return ring_reader_resume(worker->reader, SIZE_MAX, err);
}

void detector_worker_stop(struct detector_worker *worker)
{
    ring_reader_stop(worker->reader);
    pthread_mutex_lock(&worker->mutex);
    worker->on_event = NULL;
    pthread_mutex_unlock(&worker->mutex);
}

void detector_worker_destroy(struct detector_worker *worker)
{
    if (!worker)
        return;
    detector_worker_stop(worker);
    ring_reader_destroy(worker->reader);
    g_free(worker);
}

void detector_worker_apply(struct detector_worker *worker, bool is_on, double margin_db)
{
    worker->margin_db = margin_db;
    worker->is_on = is_on;
}

struct detector_worker_status detector_worker_get_status(struct detector_worker *worker)
{
    struct detector_worker_status status = {.reader = ring_reader_get_status(worker->reader)};
    status.is_on = worker->is_on;
    status.is_ready = worker->is_ready && status.is_on;
    status.events = worker->events;
    status.events_dropped = worker->events_dropped;
    if (!status.is_on)
        status.reader.error.code = ERROR_NONE;
    return status;
}

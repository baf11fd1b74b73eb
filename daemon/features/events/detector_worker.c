#include "features/events/detector_worker.h"

#include <math.h>

#include "base/clock.h"

/* Building a kernel can hold up the driver, so the first frames go first. */
static const double start_delay_s = 0.25;
static const double batch_s = 0.1;
/* After this much silence, the samples that wait for a full batch of FFTs are searched. */
static const double pause_s = 0.2;

static void pass_event(void *context, const struct event *event)
{
    struct detector_worker *worker = context;
    pthread_mutex_lock(&worker->mutex);
    if (worker->client)
        worker->client->on_event(worker->client->context, event);
    pthread_mutex_unlock(&worker->mutex);
    worker->events++;
}

static void pass_progress(void *context, const struct event_progress *progress)
{
    struct detector_worker *worker = context;
    pthread_mutex_lock(&worker->mutex);
    if (worker->client && worker->client->on_progress)
        worker->client->on_progress(worker->client->context, progress);
    pthread_mutex_unlock(&worker->mutex);
}

static bool wants(void *context, const struct ring_span *span)
{
    struct detector_worker *worker = context;
    bool is_wanted = worker->is_on && !span->params.is_sweeping;
    if (!is_wanted)
        worker->is_ready = false;
    return is_wanted;
}

static void release(void *context)
{
    struct detector_worker *worker = context;
    worker->is_ready = false;
    g_clear_pointer(&worker->detector, detector_destroy);
    pass_progress(worker, &(struct event_progress){.settled_sample = UINT64_MAX});
}

static bool on_samples(void *context, const struct ring_span *span, const void *samples,
                       struct error *err)
{
    struct detector_worker *worker = context;
    if (!worker->detector)
        worker->detector = detector_create(worker->opencl, &worker->sink);
    struct detector_input input = {.samples = samples,
                                   .count = span->count,
                                   .tuning = span->params.tuning,
                                   .swap_iq = span->params.analysis.swap_iq,
                                   .run = span->run,
                                   .first_sample = span->first_sample,
                                   .time_s = span->time_s};
    if (!detector_push(worker->detector, &input, err))
        return false;
    worker->is_ready = true;
    ring_reader_succeed(worker->reader);
    return true;
}

static bool on_break(void *context, enum ring_break reason, struct error *err)
{
    struct detector_worker *worker = context;
    /* The detector sees from the next samples how much is missing. */
    if ((reason == BREAK_GAP || reason == BREAK_OVERRUN) && worker->is_ready && worker->is_on)
        return true;
    bool ok = !worker->detector || detector_end_run(worker->detector, err);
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
                                               struct ring *ring, const struct event_sink *client)
{
    static const struct ring_consumer consumer = {.wants = wants,
                                                  .on_samples = on_samples,
                                                  .on_break = on_break,
                                                  .on_idle = on_idle,
                                                  .on_failure = on_failure,
                                                  .on_pause = release};
    struct detector_worker *worker = g_new(struct detector_worker, 1);
    *worker = (struct detector_worker){
        .opencl = opencl, .sink = {pass_event, .context = worker, pass_progress}, .client = client};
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

void detector_worker_stop(struct detector_worker *worker)
{
    ring_reader_stop(worker->reader);
    pthread_mutex_lock(&worker->mutex);
    worker->client = NULL;
    pthread_mutex_unlock(&worker->mutex);
}

void detector_worker_destroy(struct detector_worker *worker)
{
    ring_reader_destroy(worker->reader);
    g_free(worker);
}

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

struct lookout {
    const struct compute *compute;
    struct ring *ring;
    lookout_callback *on_event;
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
    struct lookout_settings settings;
    struct lookout_status status;
};

static void pass_event(void *context, const struct event *event)
{
    struct lookout *lookout = context;
    pthread_mutex_lock(&lookout->callback_mutex);
    if (lookout->may_call)
        lookout->on_event(lookout->context, event);
    pthread_mutex_unlock(&lookout->callback_mutex);
    pthread_mutex_lock(&lookout->mutex);
    lookout->status.events++;
    pthread_mutex_unlock(&lookout->mutex);
}

/* Returns false when the thread should exit. */
static bool nap(struct lookout *lookout, double duration_s)
{
    double deadline_s = clock_monotonic_s() + duration_s;
    pthread_mutex_lock(&lookout->mutex);
    while (!lookout->is_stopping &&
           clock_wait_until(&lookout->stopping, &lookout->mutex, deadline_s)) {
    }
    bool goes_on = !lookout->is_stopping;
    pthread_mutex_unlock(&lookout->mutex);
    return goes_on;
}

static uint64_t dropped_so_far(const struct lookout *lookout)
{
    return lookout->dropped_before + (lookout->detector ? detector_dropped(lookout->detector) : 0);
}

static void put_down(struct lookout *lookout)
{
    lookout->dropped_before = dropped_so_far(lookout);
    g_clear_pointer(&lookout->detector, detector_destroy);
}

static void note_progress(struct lookout *lookout, uint64_t examined, uint64_t skipped)
{
    pthread_mutex_lock(&lookout->mutex);
    struct lookout_status *status = &lookout->status;
    status->is_ready = examined > 0;
    status->samples_examined += examined;
    status->samples_skipped += skipped;
    status->events_dropped = dropped_so_far(lookout);
    if (examined > 0 || !lookout->settings.is_on)
        status->error.code = ERROR_NONE;
    pthread_mutex_unlock(&lookout->mutex);
}

static void fail(struct lookout *lookout, const struct error *err)
{
    put_down(lookout);
    lookout->retry_at_s = clock_monotonic_s() + retry_s;
    pthread_mutex_lock(&lookout->mutex);
    bool is_news = lookout->status.error.code == ERROR_NONE;
    lookout->status.error = *err;
    lookout->status.is_ready = false;
    pthread_mutex_unlock(&lookout->mutex);
    if (is_news)
        log_error("%s; no events are detected until that works", err->text);
}

static void end_run(struct lookout *lookout)
{
    struct error err;
    if (lookout->detector && !detector_end_run(lookout->detector, &err))
        fail(lookout, &err);
}

static void examine(struct lookout *lookout, const struct ring_span *span, double margin_db)
{
    struct detector_input input = {
        .samples = lookout->samples,
        .count = MIN(span->count, READ_BYTES / iq_sample_bytes(span->recipe.tuning.format)),
        .tuning = span->recipe.tuning,
        .swap_iq = span->recipe.analysis.swap_iq,
        .first_sample = span->first_sample,
        .time_s = span->time_s};
    if (!ring_read(lookout->ring, &lookout->cursor, lookout->samples, input.count))
        return; /* overrun meanwhile: the next peek counts it */
    if (!lookout->detector)
        lookout->detector = detector_create(lookout->compute, pass_event, lookout);
    detector_set_margin(lookout->detector, margin_db);
    struct error err;
    bool ok = detector_push(lookout->detector, &input, &err);
    if (!ok)
        fail(lookout, &err);
    note_progress(lookout, ok ? input.count : 0, ok ? 0 : input.count);
}

static void take(struct lookout *lookout, const struct ring_span *span,
                 struct lookout_settings settings)
{
    if (lookout->last.count == 0 && span->is_paced && !nap(lookout, head_start_s))
        return;
    bool rests = !settings.is_on || span->recipe.is_sweeping;
    if (rests || span->run != lookout->last.run)
        end_run(lookout);
    if (!settings.is_on)
        put_down(lookout);
    lookout->last = *span;
    if (!rests && clock_monotonic_s() >= lookout->retry_at_s)
        examine(lookout, span, settings.margin_db);
    else if (ring_read(lookout->ring, &lookout->cursor, NULL, span->count))
        note_progress(lookout, 0, rests ? 0 : span->count);
    lookout->last_read_s = clock_monotonic_s();
}

static void idle(struct lookout *lookout)
{
    double silence_s = clock_monotonic_s() - lookout->last_read_s;
    struct error err;
    if (lookout->detector && silence_s >= pause_s && !detector_catch_up(lookout->detector, &err))
        fail(lookout, &err);
    if (!lookout->last.is_paced)
        return;
    if (silence_s >= outage_s)
        end_run(lookout);
    nap(lookout, silence_s < outage_s ? nap_s : pause_s);
}

/* Returns false when the thread should exit. */
static bool check_in(struct lookout *lookout, struct lookout_settings *settings)
{
    pthread_mutex_lock(&lookout->mutex);
    *settings = lookout->settings;
    lookout->stepped_s = clock_monotonic_s();
    bool goes_on = !lookout->is_stopping;
    pthread_mutex_unlock(&lookout->mutex);
    return goes_on;
}

static void *run(void *context)
{
    struct lookout *lookout = context;
    struct lookout_settings settings;
    enum ring_result result = RING_EMPTY;
    while (result != RING_ENDED) {
        struct ring_span span;
        uint64_t skipped = 0;
        result = ring_peek(lookout->ring, &lookout->cursor, lookout->last.is_paced ? 0 : pause_s,
                           &span, &skipped);
        if (!check_in(lookout, &settings))
            break;
        if (skipped > 0 && settings.is_on)
            note_progress(lookout, 0, skipped);
        if (result == RING_SAMPLES)
            take(lookout, &span, settings);
        else if (result == RING_EMPTY)
            idle(lookout);
        else
            end_run(lookout);
    }
    ring_detach(lookout->ring, &lookout->cursor);
    put_down(lookout);
    pthread_mutex_lock(&lookout->mutex);
    lookout->status.has_finished = true;
    lookout->status.events_dropped = lookout->dropped_before;
    pthread_mutex_unlock(&lookout->mutex);
    return NULL;
}

static void lookout_free(struct lookout *lookout)
{
    pthread_mutex_destroy(&lookout->callback_mutex);
    pthread_mutex_destroy(&lookout->mutex);
    pthread_cond_destroy(&lookout->stopping);
    g_free(lookout->samples);
    g_free(lookout);
}

struct lookout *lookout_start(const struct compute *compute, struct ring *ring,
                              struct lookout_settings settings, lookout_callback *on_event,
                              void *context, struct error *err)
{
    struct lookout *lookout = g_new(struct lookout, 1);
    *lookout = (struct lookout){.compute = compute,
                                .ring = ring,
                                .on_event = on_event,
                                .context = context,
                                .samples = g_malloc(READ_BYTES),
                                .may_call = true,
                                .stepped_s = clock_monotonic_s(),
                                .settings = settings};
    pthread_mutex_init(&lookout->callback_mutex, NULL);
    pthread_mutex_init(&lookout->mutex, NULL);
    clock_cond_init(&lookout->stopping);
    ring_attach(ring, &lookout->cursor, SIZE_MAX, true);
    if (!thread_start(&lookout->thread, "lookout", run, lookout, err)) {
        ring_detach(ring, &lookout->cursor);
        lookout_free(lookout);
        return NULL;
    }
    return lookout;
}

void lookout_stop(struct lookout *lookout)
{
    pthread_mutex_lock(&lookout->mutex);
    lookout->is_stopping = true;
    pthread_cond_signal(&lookout->stopping);
    pthread_mutex_unlock(&lookout->mutex);
    pthread_mutex_lock(&lookout->callback_mutex);
    lookout->may_call = false;
    pthread_mutex_unlock(&lookout->callback_mutex);
}

void lookout_destroy(struct lookout *lookout)
{
    if (!lookout)
        return;
    lookout_stop(lookout);
    pthread_join(lookout->thread, NULL);
    lookout_free(lookout);
}

void lookout_apply(struct lookout *lookout, struct lookout_settings settings)
{
    pthread_mutex_lock(&lookout->mutex);
    lookout->settings = settings;
    pthread_mutex_unlock(&lookout->mutex);
}

struct lookout_status lookout_get_status(struct lookout *lookout)
{
    pthread_mutex_lock(&lookout->mutex);
    struct lookout_status status = lookout->status;
    status.is_ready = status.is_ready && lookout->settings.is_on;
    status.stuck_s = status.has_finished ? 0 : clock_monotonic_s() - lookout->stepped_s;
    pthread_mutex_unlock(&lookout->mutex);
    return status;
}

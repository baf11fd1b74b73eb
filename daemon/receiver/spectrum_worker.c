#include "receiver/spectrum_worker.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "receiver/frame_builder.h"

static const double linger_s = 2;
static const double retry_s = 1;
static const unsigned failures_of_a_lost_device = 4;
static const double idle_check_s = 0.5;
static const double outage_s = 2;

struct spectrum_worker {
    const struct opencl_context *opencl;
    enum fft_stream fft_stream;
    struct ring *ring;
    struct frame_queue *frame_queue;
    size_t back_samples; /* a zoom lane starts one window ago, to have a frame at once */
    pthread_t thread;

    /* The thread's own. */
    struct frame_builder *frame_builder;
    struct ring_cursor cursor;
    struct spectrum_params proven; /* the last that worked */
    unsigned failures;             /* in a row */
    double retry_at_s;
    double outage_at_s; /* when silence means that the unfinished frame will not go on */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    double wanted_until_s;
    bool is_stopping;
    struct spectrum_worker_status status;
};

static void count_samples(struct spectrum_worker *spectrum_worker, uint64_t processed,
                          uint64_t dropped)
{
    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->status.samples_processed += processed;
    spectrum_worker->status.samples_dropped += dropped;
    bool has_recovered =
        spectrum_worker->failures == 0 && spectrum_worker->status.error.code != ERROR_NONE;
    if (has_recovered)
        spectrum_worker->status.error.code = ERROR_NONE;
    pthread_mutex_unlock(&spectrum_worker->mutex);
    if (has_recovered)
        frame_queue_wake(spectrum_worker->frame_queue);
}

/* The first failure is retried at once, from the ring; after that samples are let go meanwhile. */
static void fail(struct spectrum_worker *spectrum_worker, const struct error *err)
{
    bool was_proven =
        frame_builder_was_asked_for(spectrum_worker->frame_builder, &spectrum_worker->proven);
    uint64_t unframed = frame_builder_abandon(spectrum_worker->frame_builder);
    spectrum_worker->failures++;
    spectrum_worker->retry_at_s = spectrum_worker->failures > 1 ? clock_monotonic_s() + retry_s : 0;

    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->status.error = *err;

    spectrum_worker->status.samples_dropped += unframed;
    spectrum_worker->status.has_lost_device =
        was_proven && spectrum_worker->failures >= failures_of_a_lost_device;
    pthread_mutex_unlock(&spectrum_worker->mutex);
    if (spectrum_worker->failures == 1)
        log_error("%s; building the pipeline again", err->text);
    frame_queue_wake(spectrum_worker->frame_queue);
}

static bool consume(struct spectrum_worker *spectrum_worker, const struct ring_span *span,
                    struct error *err)
{
    if (span->params.is_sweeping && spectrum_worker->fft_stream != FFT_STREAM_MAIN) {
        ring_read(spectrum_worker->ring, &spectrum_worker->cursor, NULL, span->count);
        return true;
    }
    if (spectrum_worker->retry_at_s > clock_monotonic_s()) {
        if (ring_read(spectrum_worker->ring, &spectrum_worker->cursor, NULL, span->count))
            count_samples(spectrum_worker, 0, span->count);
        return true;
    }

    size_t count = 0;
    void *room = frame_builder_reserve(spectrum_worker->frame_builder, span, &count, err);
    if (!room)
        return false;
    if (!ring_read(spectrum_worker->ring, &spectrum_worker->cursor, room, count))
        return true; /* overrun meanwhile: the next peek counts it */
    count_samples(spectrum_worker, count, 0);
    if (!frame_builder_commit(spectrum_worker->frame_builder, span, count, err))
        return false;
    if (frame_builder_has_delivered(spectrum_worker->frame_builder)) {
        spectrum_worker->proven = span->params;
        spectrum_worker->failures = 0;
    }
    return true;
}

static enum ring_result peek(struct spectrum_worker *spectrum_worker, double timeout_s,
                             struct ring_span *span)
{
    uint64_t skipped = 0;
    enum ring_result result =
        ring_peek(spectrum_worker->ring, &spectrum_worker->cursor, timeout_s, span, &skipped);
    if (skipped > 0) {
        count_samples(spectrum_worker, 0, skipped);
        frame_builder_note_overrun(spectrum_worker->frame_builder);
    }
    return result;
}

static void note_sweep(struct spectrum_worker *spectrum_worker)
{
    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->status.sweep = frame_builder_sweep_progress(spectrum_worker->frame_builder);
    pthread_mutex_unlock(&spectrum_worker->mutex);
}

/* Handles one span, or waits a little for one. Returns false at the end of the input. */
static bool step(struct spectrum_worker *spectrum_worker)
{
    struct error err = {0};
    struct ring_span span;
    enum ring_result result = peek(spectrum_worker, 0, &span);
    if (result == RING_EMPTY) {
        /* Only when idle, so that with a backlog the two slots overlap. */
        if (!frame_builder_deliver(spectrum_worker->frame_builder,
                                   clock_monotonic_s() > spectrum_worker->outage_at_s, &err))
            fail(spectrum_worker, &err);
        note_sweep(spectrum_worker);
        result = peek(spectrum_worker, idle_check_s, &span);
    }

    if ((result == RING_SAMPLES && !consume(spectrum_worker, &span, &err)) ||
        (result == RING_ENDED &&
         !frame_builder_deliver(spectrum_worker->frame_builder, true, &err)))
        fail(spectrum_worker, &err);
    if (result == RING_SAMPLES)
        spectrum_worker->outage_at_s = span.is_paced ? clock_monotonic_s() + outage_s : INFINITY;
    return result != RING_ENDED;
}

static bool is_wanted_locked(const struct spectrum_worker *spectrum_worker)
{
    return !spectrum_worker->is_stopping && clock_monotonic_s() < spectrum_worker->wanted_until_s;
}

/* Notes the progress, and says whether to go on. */
static bool check_in(struct spectrum_worker *spectrum_worker)
{
    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->status.progress_s = clock_monotonic_s();
    spectrum_worker->status.sweep = frame_builder_sweep_progress(spectrum_worker->frame_builder);
    bool result = is_wanted_locked(spectrum_worker);
    pthread_mutex_unlock(&spectrum_worker->mutex);
    return result;
}

/* Returns false when the thread should exit. */
static bool sleep_until_wanted(struct spectrum_worker *spectrum_worker, bool has_finished)
{
    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->status.is_active = false;
    spectrum_worker->status.has_finished = has_finished;
    frame_queue_wake(spectrum_worker->frame_queue);
    while (!spectrum_worker->is_stopping &&
           (spectrum_worker->status.has_finished || !is_wanted_locked(spectrum_worker)))
        pthread_cond_wait(&spectrum_worker->changed, &spectrum_worker->mutex);
    bool goes_on = spectrum_worker->status.is_active = !spectrum_worker->is_stopping;
    spectrum_worker->status.progress_s = clock_monotonic_s();
    pthread_mutex_unlock(&spectrum_worker->mutex);
    return goes_on;
}

static void take_up(struct spectrum_worker *spectrum_worker)
{
    spectrum_worker->frame_builder = frame_builder_create(
        spectrum_worker->opencl, spectrum_worker->fft_stream, spectrum_worker->frame_queue);
    ring_attach(spectrum_worker->ring, &spectrum_worker->cursor, spectrum_worker->back_samples,
                spectrum_worker->fft_stream == FFT_STREAM_MAIN);
}

static void put_down(struct spectrum_worker *spectrum_worker)
{
    ring_detach(spectrum_worker->ring, &spectrum_worker->cursor);
    g_clear_pointer(&spectrum_worker->frame_builder, frame_builder_destroy);
}

static void *run(void *context)
{
    struct spectrum_worker *spectrum_worker = context;
    for (;;) {
        bool has_input = true;
        while (has_input && check_in(spectrum_worker))
            has_input = step(spectrum_worker);
        put_down(spectrum_worker);
        if (!sleep_until_wanted(spectrum_worker, !has_input))
            return NULL;
        take_up(spectrum_worker);
    }
}

static void spectrum_worker_free(struct spectrum_worker *spectrum_worker)
{
    pthread_mutex_destroy(&spectrum_worker->mutex);
    pthread_cond_destroy(&spectrum_worker->changed);
    g_free(spectrum_worker);
}

static bool start_thread(struct spectrum_worker *spectrum_worker, struct error *err)
{
    return thread_start(&spectrum_worker->thread, "analyser", run, spectrum_worker, err);
}

struct spectrum_worker *spectrum_worker_start(const struct opencl_context *opencl,
                                              enum fft_stream fft_stream,
                                              const struct spectrum_params *params,
                                              struct ring *ring, struct frame_queue *frame_queue,
                                              struct error *err)
{
    struct spectrum_worker *spectrum_worker = g_new(struct spectrum_worker, 1);
    *spectrum_worker = (struct spectrum_worker){
        .opencl = opencl,
        .fft_stream = fft_stream,
        .ring = ring,
        .frame_queue = frame_queue,
        .back_samples = spectrum_params_for_stream(params, fft_stream).analysis.fft_size,
        .wanted_until_s = INFINITY,
        .status = {.is_active = true, .progress_s = clock_monotonic_s()}};
    pthread_mutex_init(&spectrum_worker->mutex, NULL);
    pthread_cond_init(&spectrum_worker->changed, NULL);
    take_up(spectrum_worker);
    /* A size that does not fit the device is no reason to stay down: the API can change it. */
    if (fft_stream == FFT_STREAM_MAIN &&
        !frame_builder_prepare(spectrum_worker->frame_builder, params, err))
        fail(spectrum_worker, err);
    if (start_thread(spectrum_worker, err))
        return spectrum_worker;
    put_down(spectrum_worker);
    spectrum_worker_free(spectrum_worker);
    return NULL;
}

void spectrum_worker_destroy(struct spectrum_worker *spectrum_worker)
{
    if (!spectrum_worker)
        return;
    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->is_stopping = true;
    pthread_cond_signal(&spectrum_worker->changed);
    pthread_mutex_unlock(&spectrum_worker->mutex);
    pthread_join(spectrum_worker->thread, NULL);
    spectrum_worker_free(spectrum_worker);
}

void spectrum_worker_set_wanted(struct spectrum_worker *spectrum_worker, bool is_wanted)
{
    pthread_mutex_lock(&spectrum_worker->mutex);
    spectrum_worker->wanted_until_s = is_wanted ? INFINITY : clock_monotonic_s() + linger_s;
    if (is_wanted)
        spectrum_worker->status.has_finished = false; /* the last window can be looked at again */
    pthread_cond_signal(&spectrum_worker->changed);
    pthread_mutex_unlock(&spectrum_worker->mutex);
}

struct spectrum_worker_status spectrum_worker_get_status(struct spectrum_worker *spectrum_worker)
{
    pthread_mutex_lock(&spectrum_worker->mutex);
    struct spectrum_worker_status status = spectrum_worker->status;
    pthread_mutex_unlock(&spectrum_worker->mutex);
    return status;
}

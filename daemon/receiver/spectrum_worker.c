#include "receiver/spectrum_worker.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/queue.h"
#include "dsp/frame_sum.h"
#include "receiver/frame_builder.h"

enum {
    FAILURES_OF_A_LOST_DEVICE = 4,
    /* A frame counts as at least this large in the queue. */
    LEAST_QUEUED_BINS = 1 << 16,
    QUEUE_BINS = SPECTRUM_WORKER_QUEUED_FRAMES * LEAST_QUEUED_BINS,
    LEAST_QUEUED_FRAMES = 4,
};

static const double linger_s = 2;
static const double sink_pause_s = 1;
static const double overflow_check_s = 0.1;

struct spectrum_worker {
    struct spectrum_worker_config config;
    struct ring_reader *reader;
    struct queue *frames;

    /* The reader's thread's own. */
    struct frame_builder *builder; /* NULL while paused */
    struct spectrum_params proven; /* the last that worked */
    struct frame_sum overflow;     /* frames for which the queue had no room */
    bool is_paced, has_fed_sinks;

    pthread_mutex_t mutex; /* also held while a sink or `wake` runs */
    bool is_stopped;
    struct spectrum_worker_status status;
};

static void wake_owner(void *context)
{
    struct spectrum_worker *worker = context;
    pthread_mutex_lock(&worker->mutex);
    if (!worker->is_stopped)
        worker->config.wake(worker->config.context);
    pthread_mutex_unlock(&worker->mutex);
}

/* Accepts NULL. */
static void feed_sinks(struct spectrum_worker *worker, const struct frame *frame)
{
    const GArray *sinks = worker->config.sinks;
    worker->has_fed_sinks = frame != NULL;
    pthread_mutex_lock(&worker->mutex);
    worker->status.frames += frame != NULL;
    worker->status.frames_clipped += frame && frame->info.flags & FRAME_CLIPPING;
    for (guint i = 0; sinks && i < sinks->len && !worker->is_stopped; i++) {
        const struct frame_sink *sink = &g_array_index(sinks, struct frame_sink, i);
        sink->on_frame(sink->context, frame);
    }
    pthread_mutex_unlock(&worker->mutex);
}

static void on_part(void *context, const struct frame *part)
{
    struct spectrum_worker *worker = context;
    const GArray *sinks = worker->config.sinks;
    pthread_mutex_lock(&worker->mutex);
    for (guint i = 0; i < sinks->len && !worker->is_stopped; i++) {
        const struct frame_sink *sink = &g_array_index(sinks, struct frame_sink, i);
        if (sink->on_part && *sink->wants_parts)
            sink->on_part(sink->context, part);
    }
    pthread_mutex_unlock(&worker->mutex);
}

static bool wants_parts(const struct spectrum_worker *worker)
{
    const GArray *sinks = worker->config.sinks;
    for (guint i = 0; sinks && i < sinks->len; i++) {
        const struct frame_sink *sink = &g_array_index(sinks, struct frame_sink, i);
        if (sink->on_part && *sink->wants_parts)
            return true;
    }
    return false;
}

static size_t queued_bins(const void *frame)
{
    return MAX(((const struct frame *)frame)->info.bins.count, LEAST_QUEUED_BINS);
}

static void release_frame(void *frame)
{
    frame_unref(frame);
}

/* Only this thread pushes, so the answer holds until it does. */
static bool would_wait(struct spectrum_worker *worker, uint32_t bins)
{
    struct queue_counts counts = queue_get_counts(worker->frames);
    return counts.items >= LEAST_QUEUED_FRAMES &&
           counts.size + MAX(bins, LEAST_QUEUED_BINS) > QUEUE_BINS;
}

static void enqueue(struct spectrum_worker *worker, struct frame *frame)
{
    queue_push(worker->frames, frame);
    wake_owner(worker);
}

/* Returns whether it is empty now. */
static bool drain_overflow(struct spectrum_worker *worker, bool may_wait)
{
    const struct frame_info *info = &worker->overflow.info;
    if (info->ffts == 0)
        return true;
    if (!may_wait && would_wait(worker, info->bins.count))
        return false;
    enqueue(worker, frame_sum_result(&worker->overflow));
    frame_sum_clear(&worker->overflow);
    return true;
}

/* Takes the reference. */
static void on_frame(void *context, struct frame *frame)
{
    struct spectrum_worker *worker = context;
    feed_sinks(worker, frame);
    if (drain_overflow(worker, false) &&
        !(worker->is_paced && would_wait(worker, frame->info.bins.count))) {
        enqueue(worker, frame);
        return;
    }
    if (worker->overflow.info.generation != frame->info.generation)
        frame_sum_clear(&worker->overflow);
    if (!frame->density) /* the next density holds this one's counts too */
        frame_sum_add(&worker->overflow, frame);
    frame_unref(frame);
    pthread_mutex_lock(&worker->mutex);
    worker->status.frames_merged++;
    pthread_mutex_unlock(&worker->mutex);
}

static struct frame_builder *builder_of(struct spectrum_worker *worker)
{
    if (!worker->builder)
        worker->builder = frame_builder_create(worker->config.opencl, worker->config.fft_stream,
                                               on_frame, worker);
    return worker->builder;
}

static void note_sweep(struct spectrum_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->status.sweep = frame_builder_sweep_progress(builder_of(worker));
    pthread_mutex_unlock(&worker->mutex);
}

static bool wants(void *context, const struct ring_span *span)
{
    const struct spectrum_worker *worker = context;
    return !span->params.is_sweeping || worker->config.fft_stream == FFT_STREAM_MAIN;
}

static void *reserve(void *context, const struct ring_span *span, size_t *count, struct error *err)
{
    frame_builder_want_parts(builder_of(context), wants_parts(context) ? on_part : NULL);
    return frame_builder_reserve(builder_of(context), span, count, err);
}

static bool on_samples(void *context, const struct ring_span *span,
                       const void *samples G_GNUC_UNUSED, struct error *err)
{
    struct spectrum_worker *worker = context;
    worker->is_paced = span->is_paced;
    if (!frame_builder_commit(worker->builder, span, err))
        return false;
    if (frame_builder_has_delivered(worker->builder)) {
        worker->proven = span->params;
        ring_reader_succeed(worker->reader);
    }
    return true;
}

static bool on_break(void *context, enum ring_break reason, struct error *err)
{
    struct spectrum_worker *worker = context;
    bool ok = frame_builder_deliver(builder_of(worker), true, err);
    if (reason == BREAK_OVERRUN)
        frame_builder_note_overrun(worker->builder);
    note_sweep(worker);
    if (reason == BREAK_END) {
        feed_sinks(worker, NULL);
        drain_overflow(worker, true);
    }
    return ok;
}

/* It waits for the device only here, so that with a backlog the two slots overlap. */
static bool on_idle(void *context, double read_s, double *deadline_s, struct error *err)
{
    struct spectrum_worker *worker = context;
    bool ok = frame_builder_deliver(builder_of(worker), false, err);
    note_sweep(worker);
    ring_reader_wait_for(worker->reader, frame_builder_samples_wanted(worker->builder));
    double now_s = clock_monotonic_s();
    if (worker->has_fed_sinks && now_s >= read_s + sink_pause_s)
        feed_sinks(worker, NULL);
    if (worker->has_fed_sinks)
        *deadline_s = fmin(*deadline_s, read_s + sink_pause_s);
    if (!drain_overflow(worker, false))
        *deadline_s = fmin(*deadline_s, now_s + overflow_check_s);
    return ok;
}

static uint64_t on_failure(void *context, const struct error *err G_GNUC_UNUSED, unsigned failures)
{
    struct spectrum_worker *worker = context;
    bool was_proven = frame_builder_was_asked_for(builder_of(worker), &worker->proven);
    pthread_mutex_lock(&worker->mutex);
    worker->status.has_failed_twice = failures >= 2;
    worker->status.has_lost_device = was_proven && failures >= FAILURES_OF_A_LOST_DEVICE;
    pthread_mutex_unlock(&worker->mutex);
    return frame_builder_abandon(worker->builder);
}

static void on_pause(void *context)
{
    struct spectrum_worker *worker = context;
    g_clear_pointer(&worker->builder, frame_builder_destroy);
    pthread_mutex_lock(&worker->mutex);
    worker->status.has_failed_twice = false;
    pthread_mutex_unlock(&worker->mutex);
    frame_sum_clear(&worker->overflow);
}

struct spectrum_worker *spectrum_worker_create(const struct spectrum_worker_config *config)
{
    static const struct ring_consumer consumer = {wants,   reserve,    on_samples, on_break,
                                                  on_idle, on_failure, on_pause,   wake_owner};
    struct spectrum_worker *worker = g_new0(struct spectrum_worker, 1);
    worker->config = *config;
    worker->frames = queue_create((struct queue_config){QUEUE_BINS, QUEUE_WAIT, release_frame,
                                                        queued_bins, LEAST_QUEUED_FRAMES});
    worker->reader = ring_reader_create(
        &(struct ring_reader_config){.name = "spectrum",
                                     .ring = config->ring,
                                     .consumer = &consumer,
                                     .context = worker,
                                     .consequence = "building the pipeline again",
                                     .sets_pace = config->fft_stream == FFT_STREAM_MAIN,
                                     .is_low_priority = config->fft_stream != FFT_STREAM_MAIN,
                                     .retries_at_once = true,
                                     .linger_s = linger_s});
    return worker;
}

void spectrum_worker_stop(struct spectrum_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->is_stopped = true;
    pthread_mutex_unlock(&worker->mutex);
    queue_close(worker->frames);
    ring_reader_stop(worker->reader);
}

void spectrum_worker_destroy(struct spectrum_worker *worker)
{
    if (!worker)
        return;
    spectrum_worker_stop(worker);
    ring_reader_destroy(worker->reader);
    on_pause(worker);
    queue_destroy(worker->frames);
    g_free(worker);
}

void spectrum_worker_prepare(struct spectrum_worker *worker, const struct spectrum_params *params)
{
    struct error err;
    if (!frame_builder_prepare(builder_of(worker), params, &err))
        ring_reader_fail(worker->reader, &err);
}

bool spectrum_worker_resume(struct spectrum_worker *worker, const struct spectrum_params *params,
                            struct error *err)
{
    struct spectrum_params own = spectrum_params_for_stream(params, worker->config.fft_stream);
    return ring_reader_resume(worker->reader, own.analysis.fft_size, err);
}

void spectrum_worker_pause(struct spectrum_worker *worker)
{
    ring_reader_pause(worker->reader);
}

struct frame *spectrum_worker_take(struct spectrum_worker *worker)
{
    return queue_pop(worker->frames);
}

bool spectrum_worker_has_frame(struct spectrum_worker *worker)
{
    return queue_get_counts(worker->frames).items > 0;
}

struct spectrum_worker_status spectrum_worker_get_status(struct spectrum_worker *worker)
{
    /* The reader's first: once that has finished, the counts are final. */
    struct ring_reader_status reader = ring_reader_get_status(worker->reader);
    pthread_mutex_lock(&worker->mutex);
    struct spectrum_worker_status status = worker->status;
    pthread_mutex_unlock(&worker->mutex);
    status.reader = reader;
    return status;
}

#include "receiver/receiver.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "receiver/frame_builder.h"
#include "receiver/resolve_settings.h"
#include "receiver/ring_writer.h"
#include "receiver/spectrum_worker.h"
#include "settings/folders.h"

static const double ring_min_bytes = 4e6;
static const double usual_radio_rate_hz = 2.4e6;

struct receiver {
    char *id, *source_name;
    struct source *source;
    struct receiver_settings settings; /* resolved */
    struct spectrum_params params;
    struct sweep_span last_sweep;
    uint64_t frames, frames_clipped;

    const struct opencl_context *opencl;
    struct ring *ring;
    struct ring_writer *ring_writer;
    struct frame_queue *frame_queue;
    struct spectrum_worker *workers[FFT_STREAM_COUNT]; /* each made when first wanted */
};

bool receiver_resolve(struct receiver *receiver, struct receiver_settings *settings,
                      struct error *err)
{
    return resolve_settings(receiver->source, settings, err);
}

static void keep_settings(struct receiver *receiver, const struct receiver_settings *settings)
{
    receiver->settings = *settings;
    receiver->settings.id = receiver->id;
    receiver->settings.source = receiver->source_name;
    receiver->settings.share = (struct share_settings){0};
    if (settings->sweep.bin_hz > 0)
        receiver->last_sweep = settings->sweep;
}

static void begin_generation(struct receiver *receiver)
{
    receiver->params =
        resolved_spectrum_params(&receiver->settings, receiver->params.tuning.generation + 1);
    ring_writer_expect(receiver->ring_writer, &receiver->params,
                       receiver->settings.converter_offset_hz);
}

static size_t ring_samples(struct receiver *receiver)
{
    struct source_status status;
    source_get_status(receiver->source, &status);
    /* The ring keeps its size, so leave room for a radio's rate to be raised. */
    double rate_hz =
        fmax(receiver->settings.sample_rate_hz, status.is_tunable ? usual_radio_rate_hz : 0);
    double sample_bytes = (double)iq_sample_bytes(receiver->settings.format);
    double bytes = CLAMP(rate_hz * receiver->settings.rewind_s * sample_bytes, ring_min_bytes,
                         receiver->settings.rewind_max_mb * 1e6);
    return (size_t)(bytes / sample_bytes);
}

struct receiver *receiver_create(const struct receiver_settings *settings, struct error *err)
{
    struct receiver *receiver = g_new0(struct receiver, 1);
    receiver->id = g_strdup(settings->id);
    receiver->source_name = g_strdup(settings->source);
    receiver->source = source_create(settings->source, err);
    struct receiver_settings resolved = *settings;
    if (!receiver->source || !receiver_resolve(receiver, &resolved, err)) {
        receiver_destroy(receiver);
        return NULL;
    }
    source_set_label(receiver->source, receiver->id);
    keep_settings(receiver, &resolved);
    receiver->ring = ring_create(resolved.format, ring_samples(receiver));
    receiver->ring_writer = ring_writer_create(receiver->ring);
    begin_generation(receiver);
    return receiver;
}

void receiver_be_quiet(struct receiver *receiver)
{
    source_set_label(receiver->source, NULL);
}

static void on_block(void *context, const struct iq_block *block, bool may_wait)
{
    struct receiver *receiver = context;
    ring_writer_block(receiver->ring_writer, block, may_wait);
}

static void on_source_status(void *context, enum source_state state G_GNUC_UNUSED)
{
    struct receiver *receiver = context;
    frame_queue_wake(receiver->frame_queue);
}

static bool start_stream(struct receiver *receiver, enum fft_stream fft_stream, struct error *err)
{
    receiver->workers[fft_stream] =
        spectrum_worker_start(receiver->opencl, fft_stream, &receiver->params, receiver->ring,
                              receiver->frame_queue, err);
    return receiver->workers[fft_stream] != NULL;
}

bool receiver_is_archive(const struct receiver *receiver)
{
    return g_str_equal(receiver->source_name, FOLDERS_ARCHIVE_SOURCE);
}

struct ring *receiver_ring(const struct receiver *receiver)
{
    return receiver->ring;
}

bool receiver_start(struct receiver *receiver, const struct opencl_context *opencl,
                    void (*wake)(void *context), void *context, struct error *err)
{
    receiver->opencl = opencl;
    receiver->frame_queue = frame_queue_create(wake, context);
    if (receiver_is_archive(receiver))
        return true;
    struct source_config config = resolved_source_config(&receiver->settings);
    struct source_sink sink = {on_block, on_source_status, receiver};
    return start_stream(receiver, FFT_STREAM_MAIN, err) &&
           source_start(receiver->source, &config, receiver->params.tuning.generation, &sink, err);
}

void receiver_stop(struct receiver *receiver)
{
    /* First release whoever waits: stdin on the ring, and analysers on the outbox. */
    if (receiver->ring)
        ring_end(receiver->ring);
    if (receiver->frame_queue)
        frame_queue_close(receiver->frame_queue);
    g_clear_pointer(&receiver->source, source_destroy);
}

void receiver_destroy(struct receiver *receiver)
{
    if (!receiver)
        return;
    receiver_stop(receiver);
    for (enum fft_stream fft_stream = FFT_STREAM_MAIN; fft_stream < FFT_STREAM_COUNT; fft_stream++)
        spectrum_worker_destroy(receiver->workers[fft_stream]);
    frame_queue_destroy(receiver->frame_queue);
    ring_writer_destroy(receiver->ring_writer);
    ring_destroy(receiver->ring);
    g_free(receiver->id);
    g_free(receiver->source_name);
    g_free(receiver);
}

bool receiver_needs_pipeline(const struct receiver *receiver,
                             const struct receiver_settings *settings,
                             struct spectrum_params *params)
{
    *params = resolved_spectrum_params(settings, 0);
    return !spectrum_params_same_pipeline(params, &receiver->params);
}

bool receiver_try_pipeline(const struct opencl_context *opencl,
                           const struct spectrum_params *params, struct error *err)
{
    struct frame_builder *frame_builder = frame_builder_create(opencl, FFT_STREAM_MAIN, NULL);
    bool ok = frame_builder_prepare(frame_builder, params, err);
    frame_builder_destroy(frame_builder);
    return ok;
}

void receiver_apply(struct receiver *receiver, const struct receiver_settings *settings)
{
    /* An integration of hours should survive a new calibration, or a script that repeats itself. */
    struct receiver_settings before = receiver_in_force(receiver);
    keep_settings(receiver, settings);
    if (resolved_same_frames(&before, settings))
        return;
    begin_generation(receiver);
    struct source_config config = resolved_source_config(settings);
    source_apply(receiver->source, &config, receiver->params.tuning.generation);
}

struct receiver_settings receiver_in_force(struct receiver *receiver)
{
    /* A tuner's gain steps are known only once it has been opened. */
    struct receiver_settings settings = receiver->settings;
    struct error ignored;
    return receiver_resolve(receiver, &settings, &ignored) ? settings : receiver->settings;
}

const struct spectrum_params *receiver_params(const struct receiver *receiver)
{
    return &receiver->params;
}

void receiver_want_stream(struct receiver *receiver, enum fft_stream fft_stream, bool is_wanted)
{
    struct error err;
    if (fft_stream == FFT_STREAM_MAIN || receiver_is_archive(receiver))
        return;
    if (receiver->workers[fft_stream])
        spectrum_worker_set_wanted(receiver->workers[fft_stream], is_wanted);
    else if (is_wanted && !start_stream(receiver, fft_stream, &err))
        log_error("%s: %s", receiver->id, err.text);
}

struct frame *receiver_take(struct receiver *receiver, enum fft_stream *fft_stream)
{
    struct frame *frame = frame_queue_take(receiver->frame_queue, fft_stream);
    if (frame) {
        receiver->frames += *fft_stream == FFT_STREAM_MAIN;
        receiver->frames_clipped +=
            *fft_stream == FFT_STREAM_MAIN && frame->info.flags & FRAME_CLIPPING;
        return frame;
    }
    /* A source's end wakes the owner too; passing it on makes the lanes give their last frames. */
    struct source_status status;
    source_get_status(receiver->source, &status);
    if (status.state == SOURCE_ENDED)
        ring_end(receiver->ring);
    return NULL;
}

uint64_t receiver_next_sample(struct receiver *receiver)
{
    return ring_writer_get_counts(receiver->ring_writer).next_sample;
}

bool receiver_has_frame(struct receiver *receiver, enum fft_stream fft_stream)
{
    return frame_queue_holds(receiver->frame_queue, fft_stream);
}

static void overlay_main_stream(struct receiver *receiver,
                                const struct spectrum_worker_status *fft_stream,
                                struct source_status *source)
{
    if (source->state == SOURCE_ENDED) {
        /* It has ended for a reader only once its last frame has been taken. */
        if (!fft_stream->has_finished || receiver_has_frame(receiver, FFT_STREAM_MAIN)) {
            source->state = SOURCE_RUNNING;
            source->error[0] = source->public_error[0] = '\0';
        }
    } else if (fft_stream->error.code != ERROR_NONE) {
        source->state = SOURCE_STALLED;
        g_strlcpy(source->error, fft_stream->error.text, sizeof source->error);
        g_strlcpy(source->public_error, "the OpenCL device cannot run this FFT; trying again",
                  sizeof source->public_error);
    }
}

void receiver_get_status(struct receiver *receiver, struct receiver_status *status)
{
    *status = (struct receiver_status){.frames = receiver->frames,
                                       .frames_clipped = receiver->frames_clipped,
                                       .params = receiver->params,
                                       .last_sweep = receiver->last_sweep};
    source_get_status(receiver->source, &status->source);
    for (enum fft_stream fft_stream = FFT_STREAM_MAIN; fft_stream < FFT_STREAM_COUNT;
         fft_stream++) {
        if (!receiver->workers[fft_stream])
            continue;
        struct spectrum_worker_status spectrum_worker =
            spectrum_worker_get_status(receiver->workers[fft_stream]);
        status->is_stream_active[fft_stream] = spectrum_worker.is_active;
        if (spectrum_worker.is_active)
            status->stuck_s =
                fmax(status->stuck_s, clock_monotonic_s() - spectrum_worker.progress_s);
        if (fft_stream == FFT_STREAM_MAIN) {
            status->samples_processed = spectrum_worker.samples_processed;
            status->samples_dropped = spectrum_worker.samples_dropped;
            status->has_lost_device = spectrum_worker.has_lost_device;
            if (spectrum_worker.sweep.generation == receiver->params.tuning.generation)
                status->sweep = spectrum_worker.sweep;
            overlay_main_stream(receiver, &spectrum_worker, &status->source);
        } else {
            status->zoom_samples_dropped += spectrum_worker.samples_dropped;
        }
    }
    /* Read last, so that it is never behind the samples processed. */
    struct ring_writer_counts counts = ring_writer_get_counts(receiver->ring_writer);
    status->samples_in = counts.samples_in;
    status->samples_dropped += counts.samples_lost;
}

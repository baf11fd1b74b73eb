#include "receiver/frame_builder.h"

#include <malloc.h>
#include <string.h>

#include "dsp/spectrum.h"
#include "receiver/persistence.h"

struct frame_builder {
    const struct opencl_context *opencl;
    enum fft_stream fft_stream;
    struct frame_queue *frame_queue;

    struct spectrum *spectrum;
    struct persistence *persistence;
    struct stitcher *stitcher;
    struct spectrum_params params; /* the lane's */
    uint64_t pushed;               /* samples given to this pipeline */
    uint64_t delivered;            /* where its last frame ended */

    /* The last samples committed. Frames are labelled by counting back from them. */
    struct ring_span last;
    bool has_last;
    bool has_lost_samples, was_overrun;
    uint64_t clipped_from, clipped_until;
    uint64_t framed_until;
};

static uint64_t span_end(const struct ring_span *span)
{
    return span->first_sample + span->count;
}

static unsigned take_flags(struct frame_builder *frame_builder, uint64_t first_sample,
                           uint64_t end_sample)
{
    bool is_clipped =
        frame_builder->clipped_from < end_sample && frame_builder->clipped_until > first_sample;
    bool has_lost_samples = frame_builder->has_lost_samples;
    frame_builder->has_lost_samples = false;
    frame_builder->framed_until = end_sample;
    return (is_clipped ? FRAME_CLIPPING : 0) | (has_lost_samples ? FRAME_SAMPLES_LOST : 0);
}

static struct frame_info label(struct frame_builder *frame_builder,
                               const struct spectrum_result *result)
{
    const struct spectrum_params *params = &frame_builder->params;
    double rate_hz = params->tuning.sample_rate_hz;
    uint64_t samples_ago = frame_builder->pushed - result->first_sample;
    uint64_t first_sample = span_end(&frame_builder->last) - samples_ago;
    uint64_t samples = result->ffts * analysis_hop(&params->analysis);
    struct bins bins = bins_of_fft(params->analysis.fft_size, params->tuning.frequency_hz, rate_hz);
    return (struct frame_info){
        .generation = params->tuning.generation,
        .first_sample = first_sample,
        .ffts = result->ffts,
        .time_s = frame_builder->last.time_s +
                  ((double)frame_builder->last.count - (double)samples_ago) / rate_hz,
        .duration_s = (double)samples / rate_hz,
        .sample_rate_hz = rate_hz,
        .noise_bandwidth_hz = spectrum_noise_bins(frame_builder->spectrum) * bins.bin_hz,
        .bins = bins,
        .flags = take_flags(frame_builder, first_sample, first_sample + samples),
    };
}

static void publish(void *context, const struct spectrum_result *result)
{
    struct frame_builder *frame_builder = context;
    struct frame_info info = label(frame_builder, result);
    frame_builder->delivered =
        result->first_sample + result->ffts * analysis_hop(&frame_builder->params.analysis);
    struct frame *frame;
    if (frame_builder->persistence) {
        frame = persistence_add(frame_builder->persistence, &info, result->counts);
    } else if (frame_builder->stitcher) {
        frame = stitcher_add(frame_builder->stitcher, &info, result->mean, result->peak);
    } else {
        frame = frame_new_traces(&info);
        memcpy(frame->mean, result->mean, info.bins.count * sizeof(float));
        memcpy(frame->peak, result->peak, info.bins.count * sizeof(float));
    }
    if (frame)
        frame_queue_put(frame_builder->frame_queue, frame_builder->fft_stream, frame);
}

struct frame_builder *frame_builder_create(const struct opencl_context *opencl,
                                           enum fft_stream fft_stream,
                                           struct frame_queue *frame_queue)
{
    struct frame_builder *frame_builder = g_new(struct frame_builder, 1);
    *frame_builder = (struct frame_builder){
        .opencl = opencl, .fft_stream = fft_stream, .frame_queue = frame_queue};
    return frame_builder;
}

static void release(struct frame_builder *frame_builder)
{
    g_clear_pointer(&frame_builder->spectrum, spectrum_destroy);
    g_clear_pointer(&frame_builder->persistence, persistence_destroy);
    g_clear_pointer(&frame_builder->stitcher, stitcher_destroy);
    frame_builder->pushed = frame_builder->delivered = 0;
}

void frame_builder_destroy(struct frame_builder *frame_builder)
{
    if (!frame_builder)
        return;
    release(frame_builder);
    g_free(frame_builder);
    /* Kernel builds and long FFTs leave hundreds of megabytes that glibc would keep. */
    malloc_trim(0);
}

uint64_t frame_builder_abandon(struct frame_builder *frame_builder)
{
    uint64_t lost = frame_builder->pushed - frame_builder->delivered;
    frame_builder->has_lost_samples |= lost > 0;
    release(frame_builder);
    return lost;
}

bool frame_builder_was_asked_for(const struct frame_builder *frame_builder,
                                 const struct spectrum_params *params)
{
    struct spectrum_params wanted = spectrum_params_for_stream(params, frame_builder->fft_stream);
    return spectrum_params_same_pipeline(&wanted, &frame_builder->params);
}

bool frame_builder_has_delivered(const struct frame_builder *frame_builder)
{
    return frame_builder->delivered > 0;
}

struct sweep_progress frame_builder_sweep_progress(const struct frame_builder *frame_builder)
{
    return frame_builder->stitcher ? stitcher_progress(frame_builder->stitcher)
                                   : (struct sweep_progress){0};
}

bool frame_builder_prepare(struct frame_builder *frame_builder,
                           const struct spectrum_params *params, struct error *err)
{
    struct spectrum_params wanted = spectrum_params_for_stream(params, frame_builder->fft_stream);
    bool is_built = frame_builder->spectrum && frame_builder_was_asked_for(frame_builder, params);
    frame_builder->params = wanted;
    if (is_built)
        return true;

    release(frame_builder);
    struct spectrum_config config = {.analysis = wanted.analysis,
                                     .format = wanted.tuning.format,
                                     .sample_rate_hz = wanted.tuning.sample_rate_hz,
                                     .ffts_per_frame = spectrum_params_ffts_per_frame(&wanted),
                                     .is_hopping = wanted.hops.count > 1,
                                     .on_result = publish,
                                     .context = frame_builder};
    if (frame_builder->fft_stream == FFT_STREAM_PERSISTENCE) {
        config.histogram =
            (struct sfft_histogram){DENSITY_LEVELS, DENSITY_BOTTOM_DBFS, DENSITY_STEP_DB};
        frame_builder->persistence = persistence_create(wanted.analysis.fft_size);
    }
    frame_builder->spectrum = spectrum_create(frame_builder->opencl, &config, err);
    return frame_builder->spectrum != NULL;
}

static bool continues(const struct frame_builder *frame_builder, const struct ring_span *span)
{
    return frame_builder->spectrum && frame_builder->has_last &&
           span->run == frame_builder->last.run &&
           span->first_sample == span_end(&frame_builder->last) &&
           span->params.tuning.generation == frame_builder->last.params.tuning.generation;
}

static void follow_sweep(struct frame_builder *frame_builder, const struct ring_span *span)
{
    if (frame_builder_sweep_progress(frame_builder).generation != span->params.tuning.generation)
        g_clear_pointer(&frame_builder->stitcher, stitcher_destroy);
    if (span->params.is_sweeping && !frame_builder->stitcher)
        frame_builder->stitcher = stitcher_create(&span->params);
    if (frame_builder->stitcher && frame_builder->was_overrun)
        stitcher_break(frame_builder->stitcher);
    frame_builder->was_overrun = false;
}

void frame_builder_note_overrun(struct frame_builder *frame_builder)
{
    frame_builder->was_overrun = true;
}

void *frame_builder_reserve(struct frame_builder *frame_builder, const struct ring_span *span,
                            size_t *count, struct error *err)
{
    if (!continues(frame_builder, span)) {
        if (!frame_builder_deliver(frame_builder, true, err) ||
            !frame_builder_prepare(frame_builder, &span->params, err))
            return NULL;
        frame_builder->has_lost_samples |=
            frame_builder->has_last && span->first_sample != span_end(&frame_builder->last);
        frame_builder->has_last = false;
        follow_sweep(frame_builder, span);
    }
    void *room = spectrum_reserve(frame_builder->spectrum, count, err);
    *count = MIN(*count, span->count);
    return room;
}

bool frame_builder_commit(struct frame_builder *frame_builder, const struct ring_span *span,
                          size_t count, struct error *err)
{
    frame_builder->last = *span;
    frame_builder->last.count = count;
    frame_builder->has_last = true;
    frame_builder->pushed += count;
    if (span->is_clipped) {
        if (frame_builder->clipped_until <= frame_builder->framed_until)
            frame_builder->clipped_from = span->first_sample;
        frame_builder->clipped_until = span_end(&frame_builder->last);
    }
    return spectrum_commit(frame_builder->spectrum, count, err);
}

bool frame_builder_deliver(struct frame_builder *frame_builder, bool flush, struct error *err)
{
    if (!frame_builder->spectrum)
        return true;
    return flush ? spectrum_flush(frame_builder->spectrum, err)
                 : spectrum_wait(frame_builder->spectrum, err);
}

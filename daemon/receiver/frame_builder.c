#include "receiver/frame_builder.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

#include "dsp/opencl_queue.h"
#include "dsp/spectrum.h"
#include "receiver/persistence.h"

/* A part is a little over 10 ms at most, so that the default frame has four. An FFT that smears
 * short bursts anyway gets long ones. */
static const double max_part_s = 0.0103, long_fft_s = 0.02, long_part_s = 0.042;

struct frame_builder {
    const struct opencl_context *opencl;
    enum fft_stream fft_stream;
    frame_callback *on_frame;
    part_callback *on_part;
    void *context;

    struct spectrum *spectrum;
    struct persistence *persistence;
    struct stitcher *stitcher;
    struct spectrum_params params; /* this stream's */
    uint64_t pushed;               /* samples given to this pipeline */
    uint64_t delivered;            /* where its last frame ended */

    /* The last samples committed. Frames are labelled by counting back from them. */
    struct ring_span last;
    bool has_last;
    bool has_lost_samples;
    uint64_t clipped_from, clipped_until;
    uint64_t framed_until;
};

static uint64_t span_end(const struct ring_span *span)
{
    return span->first_sample + span->count;
}

static unsigned take_flags(struct frame_builder *builder, uint64_t first_sample,
                           uint64_t end_sample)
{
    bool is_clipped = builder->clipped_from < end_sample && builder->clipped_until > first_sample;
    bool has_lost_samples = builder->has_lost_samples;
    builder->has_lost_samples = false;
    builder->framed_until = end_sample;
    return (is_clipped ? FRAME_CLIPPING : 0) | (has_lost_samples ? FRAME_SAMPLES_LOST : 0);
}

static struct frame_info label(struct frame_builder *builder, const struct spectrum_result *result)
{
    const struct spectrum_params *params = &builder->params;
    double rate_hz = params->tuning.sample_rate_hz;
    uint64_t samples_ago = builder->pushed - result->first_sample;
    uint64_t first_sample = span_end(&builder->last) - samples_ago;
    uint64_t samples = result->ffts * analysis_hop(&params->analysis);
    struct bins bins = bins_of_fft(params->analysis.fft_size, params->tuning.frequency_hz, rate_hz);
    return (struct frame_info){
        .generation = params->tuning.generation,
        .first_sample = first_sample,
        .ffts = result->ffts,
        .time_s =
            builder->last.time_s + ((double)builder->last.count - (double)samples_ago) / rate_hz,
        .duration_s = (double)samples / rate_hz,
        .sample_rate_hz = rate_hz,
        .noise_bandwidth_hz = spectrum_noise_bins(builder->spectrum) * bins.bin_hz,
        .gain_db = builder->last.params.tuning.gain_db,
        .calibration_db = builder->last.params.tuning.calibration_db,
        .bins = bins,
        .flags = take_flags(builder, first_sample, first_sample + samples),
    };
}

static void publish(void *context, const struct spectrum_result *result)
{
    struct frame_builder *builder = context;
    struct frame_info info = label(builder, result);
    builder->delivered =
        result->first_sample + result->ffts * analysis_hop(&builder->params.analysis);
    struct frame *frame;
    if (builder->persistence) {
        frame = persistence_add(builder->persistence, &info, result->counts);
    } else if (builder->stitcher) {
        frame = stitcher_add(builder->stitcher, &info, builder->last.params.tuning.hop_place,
                             result->mean, result->peak);
    } else {
        frame = frame_new_traces(&info);
        memcpy(frame->mean, result->mean, info.bins.count * sizeof(float));
        memcpy(frame->peak, result->peak, info.bins.count * sizeof(float));
    }
    if (frame)
        builder->on_frame(builder->context, frame);
}

static void publish_part(void *context, const float *mean, uint64_t ffts)
{
    const struct frame_builder *builder = context;
    const struct spectrum_params *params = &builder->params;
    const struct iq_tuning *tuning = &params->tuning;
    if (!builder->on_part || params->is_sweeping)
        return;
    struct frame part = {
        .mean = (float *)mean,
        .info = {.generation = tuning->generation,
                 .ffts = ffts,
                 .duration_s =
                     (double)ffts * analysis_hop(&params->analysis) / tuning->sample_rate_hz,
                 .bins = bins_of_fft(params->analysis.fft_size, tuning->frequency_hz,
                                     tuning->sample_rate_hz)}};
    builder->on_part(builder->context, &part);
}

static uint64_t max_part_ffts(const struct frame_builder *builder)
{
    const struct spectrum_params *params = &builder->params;
    double rate_hz = params->tuning.sample_rate_hz;
    double part_s = params->analysis.fft_size / rate_hz > long_fft_s ? long_part_s : max_part_s;
    if (!builder->on_part || params->is_sweeping)
        return 0;
    return (uint64_t)fmax(part_s * rate_hz / analysis_hop(&params->analysis), 1);
}

void frame_builder_want_parts(struct frame_builder *builder, part_callback *on_part)
{
    builder->on_part = on_part;
}

struct frame_builder *frame_builder_create(const struct opencl_context *opencl,
                                           enum fft_stream fft_stream, frame_callback *on_frame,
                                           void *context)
{
    struct frame_builder *builder = g_new(struct frame_builder, 1);
    *builder = (struct frame_builder){
        .opencl = opencl, .fft_stream = fft_stream, .on_frame = on_frame, .context = context};
    return builder;
}

static void release(struct frame_builder *builder)
{
    g_clear_pointer(&builder->spectrum, spectrum_destroy);
    g_clear_pointer(&builder->persistence, g_free);
    g_clear_pointer(&builder->stitcher, stitcher_destroy);
    builder->pushed = builder->delivered = 0;
}

void frame_builder_destroy(struct frame_builder *builder)
{
    if (!builder)
        return;
    release(builder);
    g_free(builder);
    /* Kernel builds and long FFTs leave hundreds of megabytes that glibc would keep. */
    malloc_trim(0);
}

uint64_t frame_builder_abandon(struct frame_builder *builder)
{
    uint64_t lost = builder->pushed - builder->delivered;
    builder->has_lost_samples |= lost > 0;
    release(builder);
    return lost;
}

bool frame_builder_was_asked_for(const struct frame_builder *builder,
                                 const struct spectrum_params *params)
{
    struct spectrum_params wanted = spectrum_params_for_stream(params, builder->fft_stream);
    return spectrum_params_same_pipeline(&wanted, &builder->params);
}

size_t frame_builder_samples_wanted(const struct frame_builder *builder)
{
    return builder->spectrum ? spectrum_samples_wanted(builder->spectrum) : 0;
}

bool frame_builder_has_delivered(const struct frame_builder *builder)
{
    return builder->delivered > 0;
}

struct sweep_progress frame_builder_sweep_progress(const struct frame_builder *builder)
{
    return builder->stitcher ? stitcher_progress(builder->stitcher) : (struct sweep_progress){0};
}

bool frame_builder_prepare(struct frame_builder *builder, const struct spectrum_params *params,
                           struct error *err)
{
    struct spectrum_params wanted = spectrum_params_for_stream(params, builder->fft_stream);
    bool is_built = builder->spectrum && frame_builder_was_asked_for(builder, params);
    builder->params = wanted;
    if (is_built)
        return true;

    release(builder);
    struct spectrum_config config = {.analysis = wanted.analysis,
                                     .format = wanted.tuning.format,
                                     .sample_rate_hz = wanted.tuning.sample_rate_hz,
                                     .ffts_per_frame = spectrum_params_ffts_per_frame(&wanted),
                                     .is_hopping = wanted.hops.count > 1,
                                     .needs_all_cores = wanted.tuning.sample_rate_hz /
                                                            (1 - wanted.analysis.overlap) >
                                                        OPENCL_ONE_CORE_POINTS_PER_S,
                                     .on_result = publish,
                                     .on_part = publish_part,
                                     .context = builder};
    if (builder->fft_stream == FFT_STREAM_PERSISTENCE) {
        config.histogram =
            (struct sfft_histogram){DENSITY_LEVELS, DENSITY_BOTTOM_DBFS, DENSITY_STEP_DB};
        builder->persistence = persistence_create(wanted.analysis.fft_size);
    }
    builder->spectrum = spectrum_create(builder->opencl, &config, err);
    return builder->spectrum != NULL;
}

bool frame_builder_try(const struct opencl_context *opencl, enum fft_stream fft_stream,
                       const struct spectrum_params *params, struct error *err)
{
    struct frame_builder *builder = frame_builder_create(opencl, fft_stream, NULL, NULL);
    bool ok = frame_builder_prepare(builder, params, err);
    frame_builder_destroy(builder);
    return ok;
}

static bool continues(const struct frame_builder *builder, const struct ring_span *span)
{
    return builder->spectrum && builder->has_last && span->run == builder->last.run &&
           span->first_sample == span_end(&builder->last) &&
           span->params.tuning.generation == builder->last.params.tuning.generation;
}

static void follow_sweep(struct frame_builder *builder, const struct ring_span *span)
{
    if (frame_builder_sweep_progress(builder).generation != span->params.tuning.generation)
        g_clear_pointer(&builder->stitcher, stitcher_destroy);
    if (span->params.is_sweeping && !builder->stitcher)
        builder->stitcher = stitcher_create(&span->params);
}

void frame_builder_note_overrun(struct frame_builder *builder)
{
    if (builder->stitcher)
        stitcher_break(builder->stitcher);
}

void *frame_builder_reserve(struct frame_builder *builder, const struct ring_span *span,
                            size_t *count, struct error *err)
{
    if (!continues(builder, span)) {
        if (!frame_builder_deliver(builder, true, err) ||
            !frame_builder_prepare(builder, &span->params, err))
            return NULL;
        builder->has_lost_samples |=
            builder->has_last && span->first_sample != span_end(&builder->last);
        builder->has_last = false;
        follow_sweep(builder, span);
    }
    spectrum_limit_parts(builder->spectrum, max_part_ffts(builder));
    return spectrum_reserve(builder->spectrum, count, err);
}

bool frame_builder_commit(struct frame_builder *builder, const struct ring_span *span,
                          struct error *err)
{
    builder->last = *span;
    builder->has_last = true;
    builder->pushed += span->count;
    if (span->is_clipped) {
        if (builder->clipped_until <= builder->framed_until)
            builder->clipped_from = span->first_sample;
        builder->clipped_until = span_end(&builder->last);
    }
    return spectrum_commit(builder->spectrum, span->count, err);
}

bool frame_builder_deliver(struct frame_builder *builder, bool flush, struct error *err)
{
    if (!builder->spectrum)
        return true;
    return flush ? spectrum_flush(builder->spectrum, err) : spectrum_wait(builder->spectrum, err);
}

#include "receiver/frame_builder.h"

#include <malloc.h>
#include <string.h>

#include "dsp/spectrum.h"
#include "receiver/persistence.h"

struct framer {
    const struct compute *compute;
    enum lane lane;
    struct outbox *outbox;

    struct spectrum *spectrum;
    struct persistence *persistence;
    struct stitcher *stitcher;
    struct recipe recipe; /* the lane's */
    uint64_t pushed;      /* samples given to this pipeline */
    uint64_t delivered;   /* where its last frame ended */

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

static unsigned take_flags(struct framer *framer, uint64_t first_sample, uint64_t end_sample)
{
    bool is_clipped = framer->clipped_from < end_sample && framer->clipped_until > first_sample;
    bool has_lost_samples = framer->has_lost_samples;
    framer->has_lost_samples = false;
    framer->framed_until = end_sample;
    return (is_clipped ? FRAME_CLIPPING : 0) | (has_lost_samples ? FRAME_SAMPLES_LOST : 0);
}

static struct frame_info label(struct framer *framer, const struct spectrum_result *result)
{
    const struct recipe *recipe = &framer->recipe;
    double rate_hz = recipe->tuning.sample_rate_hz;
    uint64_t samples_ago = framer->pushed - result->first_sample;
    uint64_t first_sample = span_end(&framer->last) - samples_ago;
    uint64_t samples = result->ffts * analysis_hop(&recipe->analysis);
    struct bins bins = bins_of_fft(recipe->analysis.fft_size, recipe->tuning.frequency_hz, rate_hz);
    return (struct frame_info){
        .generation = recipe->tuning.generation,
        .first_sample = first_sample,
        .ffts = result->ffts,
        .time_s =
            framer->last.time_s + ((double)framer->last.count - (double)samples_ago) / rate_hz,
        .duration_s = (double)samples / rate_hz,
        .sample_rate_hz = rate_hz,
        .noise_bandwidth_hz = spectrum_noise_bins(framer->spectrum) * bins.bin_hz,
        .bins = bins,
        .flags = take_flags(framer, first_sample, first_sample + samples),
    };
}

static void publish(void *context, const struct spectrum_result *result)
{
    struct framer *framer = context;
    struct frame_info info = label(framer, result);
    framer->delivered =
        result->first_sample + result->ffts * analysis_hop(&framer->recipe.analysis);
    struct frame *frame;
    if (framer->persistence) {
        frame = persistence_add(framer->persistence, &info, result->counts);
    } else if (framer->stitcher) {
        frame = stitcher_add(framer->stitcher, &info, result->mean, result->peak);
    } else {
        frame = frame_new_traces(&info);
        memcpy(frame->mean, result->mean, info.bins.count * sizeof(float));
        memcpy(frame->peak, result->peak, info.bins.count * sizeof(float));
    }
    if (frame)
        outbox_put(framer->outbox, framer->lane, frame);
}

struct framer *framer_create(const struct compute *compute, enum lane lane, struct outbox *outbox)
{
    struct framer *framer = g_new(struct framer, 1);
    *framer = (struct framer){.compute = compute, .lane = lane, .outbox = outbox};
    return framer;
}

static void release(struct framer *framer)
{
    g_clear_pointer(&framer->spectrum, spectrum_destroy);
    g_clear_pointer(&framer->persistence, persistence_destroy);
    g_clear_pointer(&framer->stitcher, stitcher_destroy);
    framer->pushed = framer->delivered = 0;
}

void framer_destroy(struct framer *framer)
{
    if (!framer)
        return;
    release(framer);
    g_free(framer);
    /* Kernel builds and long FFTs leave hundreds of megabytes that glibc would keep. */
    malloc_trim(0);
}

uint64_t framer_abandon(struct framer *framer)
{
    uint64_t lost = framer->pushed - framer->delivered;
    framer->has_lost_samples |= lost > 0;
    release(framer);
    return lost;
}

bool framer_was_asked_for(const struct framer *framer, const struct recipe *recipe)
{
    struct recipe wanted = recipe_for_lane(recipe, framer->lane);
    return recipe_same_pipeline(&wanted, &framer->recipe);
}

bool framer_has_delivered(const struct framer *framer)
{
    return framer->delivered > 0;
}

struct sweep_progress framer_sweep_progress(const struct framer *framer)
{
    return framer->stitcher ? stitcher_progress(framer->stitcher) : (struct sweep_progress){0};
}

bool framer_prepare(struct framer *framer, const struct recipe *recipe, struct error *err)
{
    struct recipe wanted = recipe_for_lane(recipe, framer->lane);
    bool is_built = framer->spectrum && framer_was_asked_for(framer, recipe);
    framer->recipe = wanted;
    if (is_built)
        return true;

    release(framer);
    struct spectrum_config config = {.analysis = wanted.analysis,
                                     .format = wanted.tuning.format,
                                     .sample_rate_hz = wanted.tuning.sample_rate_hz,
                                     .ffts_per_frame = recipe_ffts_per_frame(&wanted),
                                     .is_hopping = wanted.hops.count > 1,
                                     .on_result = publish,
                                     .context = framer};
    if (framer->lane == LANE_PERSISTENCE) {
        config.histogram =
            (struct sfft_histogram){DENSITY_LEVELS, DENSITY_BOTTOM_DBFS, DENSITY_STEP_DB};
        framer->persistence = persistence_create(wanted.analysis.fft_size);
    }
    framer->spectrum = spectrum_create(framer->compute, &config, err);
    return framer->spectrum != NULL;
}

static bool continues(const struct framer *framer, const struct ring_span *span)
{
    return framer->spectrum && framer->has_last && span->run == framer->last.run &&
           span->first_sample == span_end(&framer->last) &&
           span->recipe.tuning.generation == framer->last.recipe.tuning.generation;
}

static void follow_sweep(struct framer *framer, const struct ring_span *span)
{
    if (framer_sweep_progress(framer).generation != span->recipe.tuning.generation)
        g_clear_pointer(&framer->stitcher, stitcher_destroy);
    if (span->recipe.is_sweeping && !framer->stitcher)
        framer->stitcher = stitcher_create(&span->recipe);
    if (framer->stitcher && framer->was_overrun)
        stitcher_break(framer->stitcher);
    framer->was_overrun = false;
}

void framer_note_overrun(struct framer *framer)
{
    framer->was_overrun = true;
}

void *framer_reserve(struct framer *framer, const struct ring_span *span, size_t *count,
                     struct error *err)
{
    if (!continues(framer, span)) {
        if (!framer_deliver(framer, true, err) || !framer_prepare(framer, &span->recipe, err))
            return NULL;
        framer->has_lost_samples |=
            framer->has_last && span->first_sample != span_end(&framer->last);
        framer->has_last = false;
        follow_sweep(framer, span);
    }
    void *room = spectrum_reserve(framer->spectrum, count, err);
    *count = MIN(*count, span->count);
    return room;
}

bool framer_commit(struct framer *framer, const struct ring_span *span, size_t count,
                   struct error *err)
{
    framer->last = *span;
    framer->last.count = count;
    framer->has_last = true;
    framer->pushed += count;
    if (span->is_clipped) {
        if (framer->clipped_until <= framer->framed_until)
            framer->clipped_from = span->first_sample;
        framer->clipped_until = span_end(&framer->last);
    }
    return spectrum_commit(framer->spectrum, count, err);
}

bool framer_deliver(struct framer *framer, bool flush, struct error *err)
{
    if (!framer->spectrum)
        return true;
    return flush ? spectrum_flush(framer->spectrum, err) : spectrum_wait(framer->spectrum, err);
}

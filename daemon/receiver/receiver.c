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
    struct recipe recipe;
    struct sweep_span last_sweep;
    uint64_t frames, frames_clipped;

    const struct compute *compute;
    struct ring *ring;
    struct intake *intake;
    struct outbox *outbox;
    struct analyser *analysers[LANE_COUNT]; /* each made when first wanted */
};

bool receiver_resolve(struct receiver *receiver, struct receiver_settings *settings,
                      struct error *err)
{
    return meaning_resolve(receiver->source, settings, err);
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
    receiver->recipe =
        meaning_for_lanes(&receiver->settings, receiver->recipe.tuning.generation + 1);
    intake_expect(receiver->intake, &receiver->recipe, receiver->settings.converter_offset_hz);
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
    receiver->intake = intake_create(receiver->ring);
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
    intake_block(receiver->intake, block, may_wait);
}

static void on_source_status(void *context)
{
    struct receiver *receiver = context;
    outbox_wake(receiver->outbox);
}

static bool start_lane(struct receiver *receiver, enum lane lane, struct error *err)
{
    receiver->analysers[lane] = analyser_start(receiver->compute, lane, &receiver->recipe,
                                               receiver->ring, receiver->outbox, err);
    return receiver->analysers[lane] != NULL;
}

bool receiver_is_archive(const struct receiver *receiver)
{
    return g_str_equal(receiver->source_name, FOLDERS_ARCHIVE_SOURCE);
}

struct ring *receiver_ring(const struct receiver *receiver)
{
    return receiver->ring;
}

bool receiver_start(struct receiver *receiver, const struct compute *compute,
                    void (*wake)(void *context), void *context, struct error *err)
{
    receiver->compute = compute;
    receiver->outbox = outbox_create(wake, context);
    if (receiver_is_archive(receiver))
        return true;
    struct source_config config = meaning_for_source(&receiver->settings);
    struct source_sink sink = {on_block, on_source_status, receiver};
    return start_lane(receiver, LANE_MAIN, err) &&
           source_start(receiver->source, &config, receiver->recipe.tuning.generation, &sink, err);
}

void receiver_stop(struct receiver *receiver)
{
    /* First release whoever waits: stdin on the ring, and analysers on the outbox. */
    if (receiver->ring)
        ring_end(receiver->ring);
    if (receiver->outbox)
        outbox_close(receiver->outbox);
    g_clear_pointer(&receiver->source, source_destroy);
}

void receiver_destroy(struct receiver *receiver)
{
    if (!receiver)
        return;
    receiver_stop(receiver);
    for (enum lane lane = LANE_MAIN; lane < LANE_COUNT; lane++)
        analyser_destroy(receiver->analysers[lane]);
    outbox_destroy(receiver->outbox);
    intake_destroy(receiver->intake);
    ring_destroy(receiver->ring);
    g_free(receiver->id);
    g_free(receiver->source_name);
    g_free(receiver);
}

bool receiver_needs_pipeline(const struct receiver *receiver,
                             const struct receiver_settings *settings, struct recipe *recipe)
{
    *recipe = meaning_for_lanes(settings, 0);
    return !recipe_same_pipeline(recipe, &receiver->recipe);
}

bool receiver_try_pipeline(const struct compute *compute, const struct recipe *recipe,
                           struct error *err)
{
    struct framer *framer = framer_create(compute, LANE_MAIN, NULL);
    bool ok = framer_prepare(framer, recipe, err);
    framer_destroy(framer);
    return ok;
}

void receiver_apply(struct receiver *receiver, const struct receiver_settings *settings)
{
    /* An integration of hours should survive a new calibration, or a script that repeats itself. */
    struct receiver_settings before = receiver_in_force(receiver);
    keep_settings(receiver, settings);
    if (meaning_is_same(&before, settings))
        return;
    begin_generation(receiver);
    struct source_config config = meaning_for_source(settings);
    source_apply(receiver->source, &config, receiver->recipe.tuning.generation);
}

struct receiver_settings receiver_in_force(struct receiver *receiver)
{
    /* A tuner's gain steps are known only once it has been opened. */
    struct receiver_settings settings = receiver->settings;
    struct error ignored;
    return receiver_resolve(receiver, &settings, &ignored) ? settings : receiver->settings;
}

const struct recipe *receiver_recipe(const struct receiver *receiver)
{
    return &receiver->recipe;
}

void receiver_want_lane(struct receiver *receiver, enum lane lane, bool is_wanted)
{
    struct error err;
    if (lane == LANE_MAIN || receiver_is_archive(receiver))
        return;
    if (receiver->analysers[lane])
        analyser_set_wanted(receiver->analysers[lane], is_wanted);
    else if (is_wanted && !start_lane(receiver, lane, &err))
        log_error("%s: %s", receiver->id, err.text);
}

struct frame *receiver_take(struct receiver *receiver, enum lane *lane)
{
    struct frame *frame = outbox_take(receiver->outbox, lane);
    if (frame) {
        receiver->frames += *lane == LANE_MAIN;
        receiver->frames_clipped += *lane == LANE_MAIN && frame->info.flags & FRAME_CLIPPING;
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
    return intake_get_counts(receiver->intake).next_sample;
}

bool receiver_has_frame(struct receiver *receiver, enum lane lane)
{
    return outbox_holds(receiver->outbox, lane);
}

static void overlay_main_lane(struct receiver *receiver, const struct analyser_status *lane,
                              struct source_status *source)
{
    if (source->state == SOURCE_ENDED) {
        /* It has ended for a reader only once its last frame has been taken. */
        if (!lane->has_finished || receiver_has_frame(receiver, LANE_MAIN)) {
            source->state = SOURCE_RUNNING;
            source->error[0] = source->public_error[0] = '\0';
        }
    } else if (lane->error.code != ERROR_NONE) {
        source->state = SOURCE_STALLED;
        g_strlcpy(source->error, lane->error.text, sizeof source->error);
        g_strlcpy(source->public_error, "the OpenCL device cannot run this FFT; trying again",
                  sizeof source->public_error);
    }
}

void receiver_get_status(struct receiver *receiver, struct receiver_status *status)
{
    *status = (struct receiver_status){.frames = receiver->frames,
                                       .frames_clipped = receiver->frames_clipped,
                                       .recipe = receiver->recipe,
                                       .last_sweep = receiver->last_sweep};
    source_get_status(receiver->source, &status->source);
    for (enum lane lane = LANE_MAIN; lane < LANE_COUNT; lane++) {
        if (!receiver->analysers[lane])
            continue;
        struct analyser_status analyser = analyser_get_status(receiver->analysers[lane]);
        status->is_lane_active[lane] = analyser.is_active;
        if (analyser.is_active)
            status->stuck_s = fmax(status->stuck_s, clock_monotonic_s() - analyser.progress_s);
        if (lane == LANE_MAIN) {
            status->samples_processed = analyser.samples_processed;
            status->samples_dropped = analyser.samples_dropped;
            status->has_lost_device = analyser.has_lost_device;
            if (analyser.sweep.generation == receiver->recipe.tuning.generation)
                status->sweep = analyser.sweep;
            overlay_main_lane(receiver, &analyser, &status->source);
        } else {
            status->zoom_samples_dropped += analyser.samples_dropped;
        }
    }
    /* Read last, so that it is never behind the samples processed. */
    struct intake_counts counts = intake_get_counts(receiver->intake);
    status->samples_in = counts.samples_in;
    status->samples_dropped += counts.samples_lost;
}

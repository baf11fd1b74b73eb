#include "receiver/receiver.h"

#include <math.h>

#include "base/log.h"
#include "receiver/resolve_settings.h"
#include "settings/fields.h"
#include "settings/origin.h"

static const double ring_min_bytes = 4e6;
static const double usual_radio_rate_hz = 2.4e6;

struct receiver {
    char *id, *source_name;
    struct source *source; /* NULL after the stop */
    bool has_source;
    struct remote *remote;             /* NULL unless it is */
    struct receiver_settings settings; /* resolved */
    struct spectrum_params params;
    struct sweep_span last_sweep;

    const struct opencl_context *opencl;
    struct ring *ring;
    struct ring_writer *ring_writer;
    GArray *sinks;
    void (*wake)(void *context);
    void *context;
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
    receiver->settings.groups = NULL;
    if (settings->sweep.bin_hz > 0)
        receiver->last_sweep = settings->sweep;
}

static void begin_generation(struct receiver *receiver)
{
    receiver->params =
        resolved_spectrum_params(&receiver->settings, receiver->params.tuning.generation + 1);
    receiver->params.is_remote = receiver->remote != NULL;
    ring_writer_add_generation(receiver->ring_writer, &receiver->params,
                               receiver->settings.converter_offset_hz);
}

static void calibrate(struct receiver *receiver, uint64_t generation)
{
    const struct receiver_settings *settings = &receiver->settings;
    ring_writer_calibrate(
        receiver->ring_writer,
        (struct level_calibration){settings->calibration_db, settings->calibration_gain_db},
        generation);
}

void receiver_restore_calibration(struct receiver *receiver, struct level_calibration earlier)
{
    const struct receiver_settings *settings = &receiver->settings;
    if (earlier.offset_db == settings->calibration_db && isnan(settings->calibration_gain_db))
        ring_writer_calibrate(receiver->ring_writer, earlier, 0);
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
    receiver->sinks = g_array_new(false, false, sizeof(struct frame_sink));
    if (origin_is_remote(settings->source)) {
        receiver->remote = g_new(struct remote, 1);
        *receiver->remote = (struct remote){.state = remote_state_initial()};
    }
    receiver->has_source = origin_has_samples(settings->source);
    receiver->source = receiver->has_source ? source_create(settings->source, err) : NULL;
    struct receiver_settings resolved = *settings;
    if ((receiver->has_source && !receiver->source) ||
        !receiver_resolve(receiver, &resolved, err)) {
        receiver_destroy(receiver);
        return NULL;
    }
    if (receiver->source)
        source_set_label(receiver->source, receiver->id);
    keep_settings(receiver, &resolved);
    receiver->ring = ring_create(resolved.format, receiver->source ? ring_samples(receiver) : 1);
    receiver->ring_writer = ring_writer_create(receiver->ring);
    calibrate(receiver, 0);
    begin_generation(receiver);
    return receiver;
}

void receiver_disable_log(struct receiver *receiver)
{
    source_set_label(receiver->source, NULL);
}

static void on_block(void *context, const struct iq_block *block, bool may_wait)
{
    struct receiver *receiver = context;
    ring_writer_block(receiver->ring_writer, block, may_wait);
}

static void on_source_status(void *context, enum source_state state)
{
    struct receiver *receiver = context;
    if (state == SOURCE_ENDED)
        ring_end(receiver->ring);
    receiver->wake(receiver->context);
}

void receiver_add_frame_sink(struct receiver *receiver, struct frame_sink sink)
{
    g_array_append_val(receiver->sinks, sink);
}

static struct spectrum_worker *worker_of(struct receiver *receiver, enum fft_stream stream)
{
    if (!receiver->workers[stream])
        receiver->workers[stream] = spectrum_worker_create(&(struct spectrum_worker_config){
            receiver->opencl, receiver->ring, stream,
            stream == FFT_STREAM_MAIN ? receiver->sinks : NULL, receiver->wake, receiver->context});
    return receiver->workers[stream];
}

bool receiver_has_source(const struct receiver *receiver)
{
    return receiver->has_source;
}

bool receiver_is_archive(const struct receiver *receiver)
{
    return !receiver->has_source && !receiver->remote;
}

const struct remote_state *receiver_remote(const struct receiver *receiver)
{
    return receiver->remote ? &receiver->remote->state : NULL;
}

bool receiver_set_remote(struct receiver *receiver, const struct remote_state *state)
{
    struct remote *remote = receiver->remote;
    const struct remote_state *before = &remote->state;
    bool has_new_frames =
        state->has_layout &&
        (!before->has_layout || !remote_layout_equal(&before->layout, &state->layout) ||
         !same_or_unknown(before->levels.gain_db, state->levels.gain_db));
    bool has_changed = has_new_frames || before->levels.is_agc != state->levels.is_agc ||
                       !same_or_unknown(before->calibration_db, state->calibration_db) ||
                       before->is_synthetic != state->is_synthetic ||
                       !g_str_equal(before->page_url, state->page_url);
    remote->state = *state;
    if (has_new_frames) {
        uint64_t generation = receiver->params.tuning.generation + 1;
        receiver->params = state->layout.params;
        receiver->params.tuning.generation = generation;
        receiver->params.is_remote = true;
        remote->sweep = (struct sweep_progress){.generation = generation};
        receiver->last_sweep = state->layout.sweep;
    }
    return has_changed;
}

void receiver_adopt_frame(struct receiver *receiver, struct frame *frame)
{
    remote_adopt_frame(receiver->remote, &receiver->params, &frame->info);
}

struct ring *receiver_ring(const struct receiver *receiver)
{
    return receiver->ring;
}

bool receiver_start(struct receiver *receiver, const struct opencl_context *opencl,
                    void (*wake)(void *context), void *context, struct error *err)
{
    receiver->opencl = opencl;
    receiver->wake = wake;
    receiver->context = context;
    if (!receiver_has_source(receiver))
        return true;
    struct source_config config = resolved_source_config(&receiver->settings);
    struct source_sink sink = {on_block, on_source_status, receiver};
    /* A size that does not fit the device is no reason to stay down: the API can change it. */
    struct spectrum_worker *worker = worker_of(receiver, FFT_STREAM_MAIN);
    spectrum_worker_prepare(worker, &receiver->params);
    return spectrum_worker_resume(worker, &receiver->params, err) &&
           source_start(receiver->source, &config, receiver->params.tuning.generation, &sink, err);
}

void receiver_stop(struct receiver *receiver)
{
    for (enum fft_stream stream = FFT_STREAM_MAIN; stream < FFT_STREAM_COUNT; stream++)
        if (receiver->workers[stream])
            spectrum_worker_stop(receiver->workers[stream]);
    if (receiver->ring)
        ring_end(receiver->ring); /* stdin may be waiting for room */
    g_clear_pointer(&receiver->source, source_destroy);
}

void receiver_destroy(struct receiver *receiver)
{
    if (!receiver)
        return;
    receiver_stop(receiver);
    for (enum fft_stream stream = FFT_STREAM_MAIN; stream < FFT_STREAM_COUNT; stream++)
        spectrum_worker_destroy(receiver->workers[stream]);
    g_array_unref(receiver->sinks);
    g_free(receiver->remote);
    g_free(receiver->ring_writer);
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
    return receiver->has_source && !spectrum_params_same_pipeline(params, &receiver->params);
}

static void renew(struct receiver *receiver)
{
    begin_generation(receiver);
    struct source_config config = resolved_source_config(&receiver->settings);
    if (receiver->source)
        source_apply(receiver->source, &config, receiver->params.tuning.generation);
}

void receiver_apply(struct receiver *receiver, const struct receiver_settings *settings)
{
    if (receiver->remote)
        return;
    /* An integration of hours should survive a new calibration, or a script that repeats itself. */
    struct receiver_settings before = receiver_in_force(receiver);
    bool has_new_frames = !settings_same_frames(&before, settings);
    bool has_new_calibration =
        !same_or_unknown(settings->calibration_db, before.calibration_db) ||
        !same_or_unknown(settings->calibration_gain_db, receiver->settings.calibration_gain_db);
    keep_settings(receiver, settings);
    if (has_new_calibration)
        calibrate(receiver, receiver->params.tuning.generation + has_new_frames);
    if (has_new_frames)
        renew(receiver);
}

bool receiver_follow_gain(struct receiver *receiver)
{
    bool is_due = receiver->source && source_wants_generation(receiver->source);
    if (is_due)
        renew(receiver);
    return is_due;
}

void receiver_hold_gain(struct receiver *receiver, bool holds)
{
    if (receiver->source)
        source_hold_gain(receiver->source, holds);
}

struct receiver_settings receiver_in_force(struct receiver *receiver)
{
    /* A tuner's gain steps are known only once it has been opened. */
    struct receiver_settings settings = receiver->settings;
    struct error ignored;
    if (!receiver_resolve(receiver, &settings, &ignored))
        settings = receiver->settings;
    settings.calibration_gain_db =
        ring_writer_get_counts(receiver->ring_writer).calibration.gain_db;
    if (receiver->remote)
        remote_describe_settings(receiver->remote, &settings);
    return settings;
}

const struct spectrum_params *receiver_params(const struct receiver *receiver)
{
    return &receiver->params;
}

void receiver_want_stream(struct receiver *receiver, enum fft_stream stream, bool is_wanted)
{
    struct error err;
    if (stream == FFT_STREAM_MAIN || !receiver->source)
        return;
    if (!is_wanted)
        spectrum_worker_pause(worker_of(receiver, stream));
    else if (!spectrum_worker_resume(worker_of(receiver, stream), &receiver->params, &err))
        log_error("%s: %s", receiver->id, err.text);
}

struct frame *receiver_take(struct receiver *receiver, enum fft_stream stream)
{
    return receiver->workers[stream] ? spectrum_worker_take(receiver->workers[stream]) : NULL;
}

uint64_t receiver_next_sample(struct receiver *receiver)
{
    return receiver->remote ? receiver->remote->next_sample
                            : ring_writer_get_counts(receiver->ring_writer).next_sample;
}

static void add_main_stream(struct receiver *receiver, const struct spectrum_worker_status *stream,
                            struct receiver_status *status)
{
    status->samples_processed = stream->reader.samples_read;
    status->samples_dropped = stream->reader.samples_skipped;
    status->frames = stream->frames;
    status->frames_clipped = stream->frames_clipped;
    status->frames_merged = stream->frames_merged;
    status->has_lost_device = stream->has_lost_device;
    if (stream->sweep.generation == receiver->params.tuning.generation)
        status->sweep = stream->sweep;

    struct source_status *source = &status->source;
    if (source->state == SOURCE_ENDED) {
        /* It has ended for a reader only once its last frame has been taken. */
        if (!stream->reader.has_finished ||
            spectrum_worker_has_frame(receiver->workers[FFT_STREAM_MAIN])) {
            source->state = SOURCE_RUNNING;
            source->error[0] = source->public_error[0] = '\0';
        }
    } else if (stream->reader.error.code != ERROR_NONE) {
        source->state = SOURCE_STALLED;
        g_strlcpy(source->error, stream->reader.error.text, sizeof source->error);
        g_strlcpy(source->public_error, "the OpenCL device cannot run this FFT; trying again",
                  sizeof source->public_error);
    }
}

static void describe_remote(const struct remote *remote, struct receiver_status *status)
{
    const struct remote_state *state = &remote->state;
    struct source_status *source = &status->source;
    source->state = state->state;
    source->kind = "mqtt";
    g_strlcpy(source->error, state->error, sizeof source->error);
    g_strlcpy(source->public_error, state->error, sizeof source->public_error);
    g_strlcpy(source->name, state->name, sizeof source->name);
    source->is_radio = state->is_radio;
    source->is_synthetic = state->is_synthetic;
    source->levels = state->levels;
    status->samples_dropped = state->samples_dropped;
    status->samples_in = status->samples_processed = remote->samples;
    status->frames = remote->frames;
    status->frames_clipped = remote->frames_clipped;
    status->sweep = remote->sweep;
    status->calibration = (struct level_calibration){state->calibration_db, NAN};
    status->calibration_db = state->calibration_db;
}

void receiver_get_status(struct receiver *receiver, struct receiver_status *status)
{
    *status = (struct receiver_status){.source = {.state = SOURCE_ARCHIVE,
                                                  .kind = "archive",
                                                  .name = "Stored history",
                                                  .tuning_uncertainty_hz = NAN,
                                                  .levels = {.gain_db = NAN, .headroom_db = NAN}},
                                       .params = receiver->params,
                                       .last_sweep = receiver->last_sweep};
    if (receiver->remote) {
        describe_remote(receiver->remote, status);
        return;
    }
    if (receiver->source)
        source_get_status(receiver->source, &status->source);
    for (enum fft_stream stream = FFT_STREAM_MAIN; stream < FFT_STREAM_COUNT; stream++) {
        if (!receiver->workers[stream])
            continue;
        struct spectrum_worker_status worker =
            spectrum_worker_get_status(receiver->workers[stream]);
        status->is_stream_active[stream] = worker.reader.is_active;
        if (worker.has_failed_twice && worker.reader.is_active)
            status->stream_errors[stream] = worker.reader.error;
        status->stuck_s = fmax(status->stuck_s, worker.reader.stuck_s);
        if (stream == FFT_STREAM_MAIN)
            add_main_stream(receiver, &worker, status);
        else
            status->zoom_samples_dropped += worker.reader.samples_skipped;
    }
    /* Read last, so that it is never behind the samples processed. */
    struct ring_writer_counts counts = ring_writer_get_counts(receiver->ring_writer);
    status->samples_in = counts.samples_in;
    status->samples_dropped += counts.samples_lost;
    const struct source_levels *levels = &status->source.levels;
    bool is_gain_unknown = status->source.is_tunable && isnan(levels->gain_db) &&
                           status->source.state != SOURCE_RUNNING;
    status->calibration = counts.calibration;
    status->calibration_db =
        is_gain_unknown || levels->is_choosing_gain || !receiver->has_source
            ? NAN
            : calibration_at(counts.calibration, levels->gain_db, levels->is_agc);
}

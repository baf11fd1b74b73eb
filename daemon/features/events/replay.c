#include "features/events/replay.h"

#include <inttypes.h>

#include "app/command_output.h"
#include "app/progress.h"
#include "base/log.h"
#include "features/events/events.h"
#include "source/file/recording.h"

enum {
    MOST_READ_SAMPLES = 1 << 16
};

/* A pipe from a slow radio is read in pieces no longer than this. */
static const double longest_read_s = 0.05;

struct replay {
    const struct replay_config *config;
    struct progress progress;
};

static void on_event(void *context, const struct event *event)
{
    struct replay *replay = context;
    const struct replay_config *config = replay->config;
    struct event_record record = {.event = *event};
    if (config->labeller && config->labeller->label)
        record.emitter = config->labeller->label(config->labeller->context, &record, NULL);
    progress_finish(&replay->progress);
    if (config->on_event)
        config->on_event(config->context, &record, NULL);
}

static bool feed(struct replay *replay, struct recording *recording, struct detector *detector,
                 struct error *err)
{
    const struct replay_config *config = replay->config;
    const struct recording_labels *labels = &recording_get_info(recording)->labels;
    size_t room = (size_t)CLAMP(labels->sample_rate_hz * longest_read_s, 1024, MOST_READ_SAMPLES);
    g_autofree void *samples = g_malloc_n(room, iq_sample_bytes(labels->format));
    struct ring_span span = {
        .params = {.tuning = {.format = labels->format,
                              .frequency_hz = labels->frequency_hz,
                              .sample_rate_hz = labels->sample_rate_hz,
                              UNKNOWN_GAIN},
                   .analysis.swap_iq = config->settings->receivers[0].swap_iq}};
    do {
        span.time_s = (double)span.first_sample / labels->sample_rate_hz;
        if (!recording_read(recording, samples, room, &span.count, err))
            return false;
        struct detector_input input = {
            samples, span.count,        span.params.tuning, span.params.analysis.swap_iq,
            0,       span.first_sample, span.time_s};
        if (!detector_push(detector, &input, err) || !output_flush(err) ||
            (config->on_samples && span.count > 0 &&
             !config->on_samples(config->context, &span, samples, err)))
            return false;
        span.first_sample += span.count;
        progress_update(&replay->progress, span.first_sample);
    } while (span.count == room);
    if (span.first_sample == 0)
        return error_set(err, ERROR_INVALID, "the input has no samples");
    return detector_end_run(detector, err) && output_flush(err);
}

bool replay_run(const struct replay_config *config, struct error *err)
{
    const struct receiver_settings *receiver = &config->settings->receivers[0];
    struct recording_labels overrides = {.format = receiver->format,
                                         .sample_rate_hz = receiver->sample_rate_hz,
                                         .frequency_hz = receiver->frequency_hz};
    struct recording *recording = recording_open(config->path, &overrides, err);
    if (!recording)
        return false;
    uint64_t length = recording_get_info(recording)->sample_count;
    struct replay replay = {config,
                            progress_start(length == RECORDING_LENGTH_UNKNOWN ? 0 : length)};
    const struct event_settings *values = receiver_settings_of(receiver, &event_setting_group);
    struct event_sink sink = {on_event, &replay, .margin_db = values->event_margin_db};
    struct detector *detector = detector_create(config->opencl, &sink);
    bool ok = feed(&replay, recording, detector, err);
    progress_finish(&replay.progress);
    if (ok && sink.dropped > 0)
        log_warning("%" PRIu64 " signals were left out, because too many were on at once",
                    (uint64_t)sink.dropped);
    detector_destroy(detector);
    recording_close(recording);
    return ok;
}

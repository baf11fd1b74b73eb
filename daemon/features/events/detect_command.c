/* `spectrumd detect`: the events in a recording, by the live path's detector. */
#include <glib.h>
#include <inttypes.h>

#include "app/command.h"
#include "app/command_output.h"
#include "app/progress.h"
#include "base/log.h"
#include "features/events/detect/detector.h"
#include "features/events/events.h"
#include "settings/layered_config.h"
#include "source/file/recording.h"

enum {
    MOST_READ_SAMPLES = 1 << 16
};

/* A pipe from a slow radio is read in pieces no longer than this. */
static const double longest_read_s = 0.05;

static void print_event(void *context, const struct event *event)
{
    struct progress *progress = context;
    cJSON *object = event_to_json(event);
    char *line = cJSON_PrintUnformatted(object);
    progress_finish(progress);
    puts(line);
    cJSON_free(line);
    cJSON_Delete(object);
}

static bool feed(struct recording *recording, bool swap_iq, struct detector *detector,
                 struct progress *progress, struct error *err)
{
    const struct recording_labels *labels = &recording_get_info(recording)->labels;
    size_t room = (size_t)CLAMP(labels->sample_rate_hz * longest_read_s, 1024, MOST_READ_SAMPLES);
    g_autofree void *samples = g_malloc_n(room, iq_sample_bytes(labels->format));
    struct detector_input input = {.samples = samples,
                                   .tuning = {.format = labels->format,
                                              .frequency_hz = labels->frequency_hz,
                                              .sample_rate_hz = labels->sample_rate_hz,
                                              UNKNOWN_GAIN},
                                   .swap_iq = swap_iq};
    do {
        input.time_s = (double)input.first_sample / labels->sample_rate_hz;
        if (!recording_read(recording, samples, room, &input.count, err) ||
            !detector_push(detector, &input, err) || !output_flush(err))
            return false;
        input.first_sample += input.count;
        progress_update(progress, input.first_sample);
    } while (input.count == room);
    if (input.first_sample == 0)
        return error_set(err, ERROR_INVALID, "the input has no samples");
    return detector_end_run(detector, err) && output_flush(err);
}

static bool search(struct recording *recording, const struct settings *settings, struct error *err)
{
    struct opencl_context *opencl = opencl_open(settings->opencl, err);
    if (!opencl)
        return false;
    uint64_t length = recording_get_info(recording)->sample_count;
    struct progress progress = progress_start(length == RECORDING_LENGTH_UNKNOWN ? 0 : length);
    const struct event_settings *values =
        receiver_settings_of(settings->receivers, &event_setting_group);
    struct event_sink sink = {print_event, &progress, .margin_db = values->event_margin_db};
    struct detector *detector = detector_create(opencl, &sink);
    bool ok = feed(recording, settings->receivers[0].swap_iq, detector, &progress, err);
    progress_finish(&progress);
    if (ok && sink.dropped > 0)
        log_warning("%" PRIu64 " signals were left out, because too many were on at once",
                    (uint64_t)sink.dropped);
    detector_destroy(detector);
    opencl_close(opencl);
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    const struct settings *settings = settings_values(config);
    const struct receiver_settings *receiver = &settings->receivers[0];
    struct recording_labels overrides = {.format = receiver->format,
                                         .sample_rate_hz = receiver->sample_rate_hz,
                                         .frequency_hz = receiver->frequency_hz};
    struct recording *recording = recording_open(line->operand, &overrides, err);
    bool ok = recording && search(recording, settings, err);
    recording_close(recording);
    settings_free(config);
    return ok;
}

const struct command detect_command = {
    .spec = {.name = "detect",
             .operand = "FILE",
             .summary = "List the bursts in a recording (- for stdin), one JSON object a line",
             .setting_keys = (const char *const[]){"format", "frequency_hz", "sample_rate_hz",
                                                   "swap_iq", "event_margin_db", "opencl", NULL}},
    .run = run,
};

#include "features/events/replay.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "app/command_options.h"
#include "app/command_output.h"
#include "app/progress.h"
#include "base/clock.h"
#include "base/log.h"
#include "features/events/events.h"
#include "source/file/recording.h"

enum {
    MOST_READ_SAMPLES = 1 << 16,
    LEAST_RING_SAMPLES = 1 << 20,
    MOST_RING_BYTES = 256 << 20,
};

/* A pipe from a slow radio is read in pieces no longer than this. */
static const double longest_read_s = 0.05;
static const double ring_s = 10, poll_s = 0.002;

struct replay {
    const struct replay_config *config;
    struct ring *ring;
    struct decoders *decoders;
    struct event_captures captures;
    struct event_flow flow;

    pthread_mutex_t mutex;
    GQueue waiting; /* struct waiting_event, in order */
    struct progress progress;
    struct error output_error;
};

/* For its file, or for those of the events before it. */
struct waiting_event {
    struct replay *replay;
    struct event_record *record;
    bool is_ready;
};

/* ---- Handing events to the command ---- */

static void hand_over(struct replay *replay, const struct event_record *record)
{
    const struct replay_config *config = replay->config;
    g_autoptr(GPtrArray) names = event_captures_list(&replay->captures, record);
    g_autofree char *path =
        names->len ? g_build_filename(config->save_folder, names->pdata[0], NULL) : NULL;
    progress_finish(&replay->progress);
    if (config->on_event)
        config->on_event(config->context, record, path);
    if (!replay->output_error.code)
        output_flush(&replay->output_error);
}

static void on_ready(void *context, bool is_saved G_GNUC_UNUSED)
{
    struct waiting_event *event = context;
    struct replay *replay = event->replay;
    pthread_mutex_lock(&replay->mutex);
    event->is_ready = true;
    while ((event = g_queue_peek_head(&replay->waiting)) && event->is_ready) {
        hand_over(replay, event->record);
        g_free(event->record);
        g_free(g_queue_pop_head(&replay->waiting));
    }
    pthread_mutex_unlock(&replay->mutex);
}

static void on_end(void *context, struct event_record *record, bool is_announced G_GNUC_UNUSED)
{
    struct replay *replay = context;
    struct waiting_event *event = g_new(struct waiting_event, 1);
    *event = (struct waiting_event){replay, event_record_copy(record), false};
    pthread_mutex_lock(&replay->mutex);
    g_queue_push_tail(&replay->waiting, event);
    pthread_mutex_unlock(&replay->mutex);
    event_captures_notify(&replay->captures, record, on_ready, event);
}

/* ---- Opening and closing ---- */

static bool open_captures(struct replay *replay, struct error *err)
{
    const struct replay_config *config = replay->config;
    struct event_captures *captures = &replay->captures;
    if (g_mkdir_with_parents(config->save_folder, 0777) != 0 ||
        access(config->save_folder, W_OK | X_OK) != 0)
        return error_set(err, ERROR_SYSTEM, "cannot write to %s: %s", config->save_folder,
                         g_strerror(errno));
    captures->dir = capture_dir_open(config->save_folder, INFINITY);
    /* Earlier files in the folder keep their numbers. */
    captures->last_number = capture_dir_get_status(captures->dir).newest;
    if (config->capture == CAPTURE_AUDIO)
        captures->recorder = call_recorder_start(
            &(struct call_recorder_config){"detect", config->opencl, replay->ring, captures->dir,
                                           .keeps_all = true},
            err);
    else
        captures->worker =
            capture_worker_start("detect", config->opencl, replay->ring, captures->dir, err);
    return captures->recorder || captures->worker;
}

/* One for every event if they are saved, and else none. */
static void set_rules(struct replay *replay)
{
    const struct replay_config *config = replay->config;
    g_autoptr(cJSON) given = cJSON_CreateArray();
    if (config->save_folder) {
        cJSON *rule = cJSON_CreateObject();
        cJSON_AddStringToObject(rule, "name", "event");
        cJSON_AddStringToObject(rule, "capture",
                                config->capture == CAPTURE_AUDIO ? "audio" : "channel");
        cJSON_AddItemToArray(given, rule);
    }
    struct error impossible;
    g_autoptr(cJSON) rules = rules_read(given, "rules", &impossible);
    event_flow_set_rules(&replay->flow, rules, "");
}

static bool open_flow(struct replay *replay, const struct recording_labels *labels,
                      struct error *err)
{
    const struct replay_config *config = replay->config;
    const struct receiver_settings *receiver = &config->settings->receivers[0];
    double most_samples = (double)MOST_RING_BYTES / (double)iq_sample_bytes(labels->format);
    replay->ring = ring_create(labels->format, (size_t)CLAMP(ring_s * labels->sample_rate_hz,
                                                             LEAST_RING_SAMPLES, most_samples));
    replay->decoders = decoders_create(receiver, true);
    struct event_flow_config flow = {config->opencl,
                                     replay->ring,
                                     replay->decoders,
                                     &replay->captures,
                                     {on_end, .context = replay}};
    event_flow_init(&replay->flow, &flow);
    set_rules(replay);
    replay->flow.labeller = config->labeller;
    const struct event_settings *values = receiver_settings_of(receiver, &event_setting_group);
    replay->flow.detector->sink.margin_db = values->event_margin_db;
    replay->flow.detector->is_on = true;
    return (!config->save_folder || open_captures(replay, err)) &&
           event_flow_start(&replay->flow, err);
}

static void close_flow(struct replay *replay)
{
    ring_end(replay->ring);
    event_flow_close(&replay->flow);
    decoders_close(replay->decoders);
    capture_worker_destroy(replay->captures.worker);
    call_recorder_close(replay->captures.recorder, 0);
    call_recorder_destroy(replay->captures.recorder);
    event_flow_destroy(&replay->flow);
    decoders_destroy(replay->decoders);
    capture_dir_destroy(replay->captures.dir);
    ring_destroy(replay->ring);
}

/* ---- Running ---- */

/* Fails with the first error of any part. */
static bool check(struct replay *replay, struct error *err)
{
    const struct event_captures *captures = &replay->captures;
    pthread_mutex_lock(&replay->mutex);
    *err = replay->output_error;
    pthread_mutex_unlock(&replay->mutex);
    if (!err->code)
        *err = ring_reader_get_status(replay->flow.detector->reader).error;
    if (!err->code)
        *err = analysis_get_status(replay->flow.analysis).error;
    struct error of_files = {0};
    if (captures->worker)
        of_files = capture_worker_get_status(captures->worker).error;
    if (captures->recorder)
        of_files = call_recorder_get_status(captures->recorder).error;
    if (!err->code && (of_files.code == ERROR_SYSTEM || of_files.code == ERROR_DEVICE))
        *err = of_files;
    return !err->code;
}

static bool feed(struct replay *replay, struct recording *recording, struct error *err)
{
    const struct replay_config *config = replay->config;
    const struct recording_labels *labels = &recording_get_info(recording)->labels;
    size_t room = (size_t)CLAMP(labels->sample_rate_hz * longest_read_s, 1024, MOST_READ_SAMPLES);
    g_autofree void *samples = g_malloc_n(room, iq_sample_bytes(labels->format));
    struct ring_span span = {
        .params = {
            .tuning = {.format = labels->format,
                       .frequency_hz = labels->frequency_hz,
                       .sample_rate_hz = labels->sample_rate_hz,
                       UNKNOWN_GAIN},
            .analysis = {.swap_iq = config->settings->receivers[0].swap_iq, .remove_dc = true}}};
    do {
        span.time_s = (double)span.first_sample / labels->sample_rate_hz;
        if (!recording_read(recording, samples, room, &span.count, err))
            return false;
        ring_write(replay->ring, &span, samples, true);
        if (!check(replay, err) || (config->on_samples && span.count > 0 &&
                                    !config->on_samples(config->context, &span, samples, err)))
            return false;
        span.position = span.first_sample += span.count;
        pthread_mutex_lock(&replay->mutex);
        progress_update(&replay->progress, span.first_sample);
        pthread_mutex_unlock(&replay->mutex);
    } while (span.count == room);
    return span.first_sample > 0 || error_set(err, ERROR_INVALID, "the input has no samples");
}

static bool is_waiting(struct replay *replay)
{
    pthread_mutex_lock(&replay->mutex);
    bool has_events = replay->waiting.length > 0;
    pthread_mutex_unlock(&replay->mutex);
    return has_events;
}

static void drain(struct replay *replay)
{
    ring_end(replay->ring);
    while (!event_flow_has_finished(&replay->flow))
        clock_sleep_s(poll_s);
    call_recorder_close(replay->captures.recorder, INFINITY);
    while (is_waiting(replay))
        clock_sleep_s(poll_s);
    progress_finish(&replay->progress);
}

static void warn_of_losses(struct replay *replay)
{
    uint64_t dropped = replay->flow.detector->sink.dropped;
    if (dropped > 0)
        log_warning("%" PRIu64 " signals were left out, because too many were on at once", dropped);
    uint64_t shed = analysis_get_status(replay->flow.analysis).shed;
    if (shed > 0)
        log_warning("%" PRIu64 " events were not analysed, because their samples were gone", shed);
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
    const struct recording_info *info = recording_get_info(recording);
    struct replay replay = {
        config, .progress = progress_start(
                    info->sample_count == RECORDING_LENGTH_UNKNOWN ? 0 : info->sample_count)};
    bool ok = open_flow(&replay, &info->labels, err);
    if (ok) {
        /* What was read before a failure is still listed. */
        ok = feed(&replay, recording, err);
        drain(&replay);
        ok = ok && check(&replay, err);
    }
    if (ok)
        warn_of_losses(&replay);
    close_flow(&replay);
    recording_close(recording);
    return ok;
}

const struct command_option replay_options[] = {
    {"save", "DIR", "Keep a file for each event in this folder"},
    {"capture", "KIND", "What --save keeps: channel (SigMF, the default) or audio (Ogg Opus)"},
    {0},
};

bool replay_read_flags(const struct command_line *line, struct replay_config *config,
                       struct error *err)
{
    static const char *const kinds[] = {"channel", "audio", NULL};
    const char *folder = command_line_value(line, "save");
    int kind = 0;
    if (!options_choice(line, "capture", kinds, &kind, err))
        return false;
    if (folder ? !*folder : command_line_value(line, "capture") != NULL)
        return error_set(err, ERROR_USAGE, "--save must name a folder for the captures");
    config->path = line->operand;
    config->save_folder = folder;
    config->capture = kind ? CAPTURE_AUDIO : CAPTURE_CHANNEL;
    return true;
}

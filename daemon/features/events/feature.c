/* Events: detects transmissions, judges them by the rules, stores and announces them. */
#include "app/describe.h"
#include "features/events/event_pipeline.h"
#include "features/events/events_route.h"
#include "features/events/rules.h"

extern const struct embedded_file events_files[];
extern const struct command detect_command;

/* clang-format off */
static const struct setting rows[] = {
    {RECEIVER_SETTING(event_settings, events), SETTING_SWITCH, "true", .change = SETTING_BY_API,
     .help = "Detect bursts"},
    {RECEIVER_SETTING(event_settings, event_margin_db), SETTING_NUMBER, "0", .flag = "event-margin",
     .max = 100, .unit = "dB", .change = SETTING_BY_API,
     .help = "Raises the detector's thresholds, to ignore weak bursts"},
    {RECEIVER_SETTING(event_settings, events_quota_mb), SETTING_NUMBER, "100",
     .min = 0.1, .max = 1e7, .unit = "MB",
     .help = "Disk space for the list of events"},
    {DAEMON_SETTING(event_settings, rules), SETTING_LIST, "[]", .read_list = rules_read,
     .change = SETTING_BY_API,
     .help = "Up to 100 rules that say which events are captured or announced"},
    {0},
};
/* clang-format on */

const struct setting_group event_setting_group = {"Events", rows, sizeof(struct event_settings)};

static const char *detector_state(const struct event_pipeline *pipeline,
                                  const struct detector_worker_status *detector)
{
    if (!detector->is_on)
        return "off";
    if (detector->reader.has_finished)
        return "ended";
    if (dispatcher_params(pipeline->dispatcher)->is_sweeping)
        return "resting";
    if (detector->reader.error.code)
        return "failed";
    return detector->is_ready ? "detecting" : "starting";
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    const struct event_pipeline *pipeline = state;
    /* The detector first: once it has finished, the store has had all its events. */
    struct detector_worker_status detector = detector_worker_get_status(pipeline->detector);
    struct event_store_status store = event_store_get_status(pipeline->store);
    cJSON *json = cJSON_AddObjectToObject(status, "events");
    cJSON_AddStringToObject(json, "state", detector_state(pipeline, &detector));
    describe_error(json, "error", &detector.reader.error,
                   is_owner ? NULL : "the detector has failed");
    cJSON_AddNumberToObject(json, "detected", detector.events);
    cJSON_AddNumberToObject(json, "dropped", detector.events_dropped + store.dropped);
    cJSON_AddNumberToObject(json, "samples_examined", detector.reader.samples_read);
    cJSON_AddNumberToObject(json, "samples_skipped", detector.reader.samples_skipped);
    cJSON_AddNumberToObject(json, "stored", store.stored);
    cJSON_AddNumberToObject(json, "bytes", store.bytes);
    describe_error(json, "store_error", &store.error, NULL);
}

static const struct metric metrics[] = {
    {"events_total", .help = "Events detected."},
    {"events_dropped_total", .help = "Events lost to the detector's limits or to a refusing disk."},
    {"events_unsent_total", .help = "Events that viewers missed."},
    {"detector_samples_skipped_total",
     .help = "Samples that the detector did not examine in time."},
    {"event_store_up", .help = "1 while events can be written."},
    {"event_store_bytes", .help = "Size of the file of events."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct event_pipeline *pipeline = state;
    struct detector_worker_status detector = detector_worker_get_status(pipeline->detector);
    struct event_store_status store = event_store_get_status(pipeline->store);
    prometheus_add(out, "events_total", detector.events);
    prometheus_add(out, "events_dropped_total", detector.events_dropped + store.dropped);
    prometheus_add(out, "events_unsent_total", event_push_missed(pipeline->push));
    prometheus_add(out, "detector_samples_skipped_total", detector.reader.samples_skipped);
    prometheus_add(out, "event_store_up", !store.error.code);
    prometheus_add(out, "event_store_bytes", store.bytes);
}

static double stuck_s(void *state)
{
    return detector_worker_get_status(((struct event_pipeline *)state)->detector).reader.stuck_s;
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "events", route_events, FOR_READERS, NULL},
    {0},
};

const struct feature events_feature = {
    .settings = &event_setting_group,
    .routes = routes,
    .openapi = events_files,
    .command = &detect_command,
    .daemon = {sizeof(struct limited_jobs), .open = limited_jobs_open, .close = limited_jobs_close,
               .destroy = limited_jobs_destroy},
    .receiver = {sizeof(struct event_pipeline), .open = event_pipeline_open,
                 .close = event_pipeline_close, .destroy = event_pipeline_destroy,
                 .on_change = event_pipeline_on_change, .describe = describe, .metrics = metrics,
                 .add_metrics = add_metrics, .stuck_s = stuck_s},
};

/* Events: detects transmissions, analyses and judges them, stores and announces them. */
#include "app/describe.h"
#include "app/limited_jobs.h"
#include "features/events/events.h"
#include "features/events/inspect/inspect.h"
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
    {DAEMON_SETTING(event_settings, mqtt_messages), SETTING_SWITCH, "false", .is_private = true,
     .help = "Publish decoded messages and identities to the MQTT broker"},
    {DAEMON_SETTING(event_settings, rules), SETTING_LIST, "[]", .read_list = rules_read,
     .check_patch = rules_check, .change = SETTING_BY_API,
     .help = "Up to 100 rules that say which events are captured or announced"},
    {0},
};
/* clang-format on */

const struct setting_group event_setting_group = {"Events", rows, sizeof(struct event_settings)};

static const char *detector_state(const struct event_pipeline *pipeline,
                                  const struct ring_reader_status *reader, bool has_finished)
{
    if (!pipeline->flow.detector->is_on)
        return "off";
    if (has_finished)
        return "ended";
    if (dispatcher_params(pipeline->dispatcher)->is_sweeping)
        return "resting";
    if (reader->error.code)
        return "failed";
    return pipeline->flow.detector->is_ready ? "detecting" : "starting";
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    struct event_pipeline *pipeline = state;
    /* The flow first: once it has finished, the store has had all its events. */
    bool has_finished = event_flow_has_finished(&pipeline->flow);
    struct ring_reader_status reader = ring_reader_get_status(pipeline->flow.detector->reader);
    struct event_store_status store = event_store_get_status(pipeline->store);
    cJSON *json = cJSON_AddObjectToObject(status, "events");
    cJSON_AddStringToObject(json, "state", detector_state(pipeline, &reader, has_finished));
    describe_error(json, "error",
                   pipeline->flow.detector->is_on ? &reader.error : &(struct error){0},
                   is_owner ? NULL : "the detector has failed");
    cJSON_AddNumberToObject(json, "detected", pipeline->flow.detector->events);
    cJSON_AddNumberToObject(json, "dropped", pipeline->flow.detector->sink.dropped + store.dropped);
    cJSON_AddNumberToObject(json, "samples_examined", reader.samples_read);
    cJSON_AddNumberToObject(json, "samples_skipped", reader.samples_skipped);
    cJSON_AddNumberToObject(json, "stored", store.stored);
    cJSON_AddNumberToObject(json, "bytes", store.bytes);
    describe_error(json, "store_error", &store.error, NULL);
    struct analysis_status analysis = analysis_get_status(pipeline->flow.analysis);
    cJSON_AddNumberToObject(json, "analysed", analysis.analysed);
    cJSON_AddNumberToObject(json, "shed", analysis.shed);
    describe_error(json, "analysis_error", &analysis.error,
                   is_owner ? NULL : "analysis has failed");
}

static const struct metric metrics[] = {
    {"events_total", .help = "Events detected."},
    {"events_dropped_total", .help = "Events lost to the detector's limits or to a refusing disk."},
    {"events_shed_total", .help = "Events that were not identified or decoded for want of time."},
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
    struct ring_reader_status reader = ring_reader_get_status(pipeline->flow.detector->reader);
    struct event_store_status store = event_store_get_status(pipeline->store);
    prometheus_add(out, "events_total", pipeline->flow.detector->events);
    prometheus_add(out, "events_dropped_total",
                   pipeline->flow.detector->sink.dropped + store.dropped);
    prometheus_add(out, "events_shed_total", analysis_get_status(pipeline->flow.analysis).shed);
    prometheus_add(out, "events_unsent_total", event_feed_missed(&pipeline->feed));
    prometheus_add(out, "detector_samples_skipped_total", reader.samples_skipped);
    prometheus_add(out, "event_store_up", !store.error.code);
    prometheus_add(out, "event_store_bytes", store.bytes);
}

static double stuck_s(void *state)
{
    const struct event_flow *flow = &((struct event_pipeline *)state)->flow;
    return fmax(ring_reader_get_status(flow->detector->reader).stuck_s,
                analysis_get_status(flow->analysis).stuck_s);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "events", route_events, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "inspect", route_inspect, FOR_OWNER, NULL},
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

#include "features/events/events.h"

#include "base/clock.h"
#include "base/log.h"
#include "features/capture/capture.h"
#include "features/mqtt/mqtt.h"

static const double max_recorder_closing_s = 0.5;
/* A hub that fetches a site's past raises no alerts about it. */
static const double max_alerted_age_s = 600;

/* An event whose files are waiting to be saved. */
struct pending_capture {
    struct event_pipeline *pipeline;
    struct event_record *record;
    bool is_announced;
};

/* ---- Describing ---- */

unsigned event_view_of(const struct app *app, bool is_owner)
{
    return (is_owner ? EVENT_VIEW_MESSAGES : 0) |
           (app_shows_emitters(app, is_owner) ? EVENT_VIEW_EMITTER : 0);
}

cJSON *event_pipeline_describe(const struct event_pipeline *pipeline,
                               const struct event_record *record, unsigned view)
{
    struct event_record shown = *record;
    shown.emitter = event_labeller_resolve(pipeline->flow.labeller, record);
    cJSON *json = event_record_to_json(&shown, view);
    g_autoptr(GPtrArray) names = event_captures_list(&pipeline->captures, record);
    cJSON *paths = cJSON_CreateArray();
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path =
            g_strdup_printf(ROUTE_API "receivers/%s/captures/%s",
                            dispatcher_id(pipeline->dispatcher), (const char *)names->pdata[i]);
        cJSON_AddItemToArray(paths, cJSON_CreateString(path));
    }
    cJSON_AddItemToObject(json, "capture",
                          paths->child ? cJSON_Duplicate(paths->child, false) : cJSON_CreateNull());
    cJSON_AddBoolToObject(json, "capture_truncated", record->is_capture_truncated);
    cJSON_AddItemToObject(json, "captures", paths);
    return json;
}

struct ongoing_listing {
    const struct event_pipeline *pipeline;
    const struct event_query *query;
    cJSON *list;
};

static void add_ongoing(void *context, const struct event_record *record)
{
    struct ongoing_listing *listing = context;
    if (event_query_matches(listing->query, record))
        cJSON_AddItemToArray(listing->list, event_pipeline_describe(listing->pipeline, record, 0));
}

cJSON *event_pipeline_list_ongoing(struct event_pipeline *pipeline, const struct event_query *query)
{
    struct ongoing_listing listing = {pipeline, query, cJSON_CreateArray()};
    event_flow_visit_ongoing(&pipeline->flow, add_ongoing, &listing);
    return listing.list;
}

static cJSON *list_all_ongoing(void *pipeline)
{
    struct event_query all = event_query_all();
    return event_pipeline_list_ongoing(pipeline, &all);
}

/* ---- Telling: the flow's threads ---- */

static void announce(const struct event_pipeline *pipeline, const char *topic,
                     const struct event_record *record)
{
    if (!pipeline->publisher)
        return;
    g_autoptr(cJSON) json = event_pipeline_describe(
        pipeline, record, pipeline->has_mqtt_messages ? EVENT_VIEW_ALL : EVENT_VIEW_EMITTER);
    publisher_send(pipeline->publisher, dispatcher_id(pipeline->dispatcher), topic, json, false);
}

static void publish(struct event_pipeline *pipeline, const struct event_record *record,
                    const char *topic, bool is_announced)
{
    if (is_announced)
        announce(pipeline, topic, record);
    event_feed_add(&pipeline->feed, event_pipeline_describe(pipeline, record, EVENT_VIEW_ALL));
}

static void on_captures_done(void *context, bool is_saved)
{
    g_autofree struct pending_capture *pending = context;
    if (is_saved)
        publish(pending->pipeline, pending->record, "capture", pending->is_announced);
    g_free(pending->record);
}

static void tell_listeners(const struct event_pipeline *pipeline, const struct event_record *record)
{
    for (size_t i = 0; i < pipeline->listener_count; i++)
        if (pipeline->listeners[i].on_record)
            pipeline->listeners[i].on_record(pipeline->listeners[i].context, record);
}

static void on_end(void *context, struct event_record *record, bool is_announced)
{
    struct event_pipeline *pipeline = context;
    /* No event's id is below its captures' numbers, so no number is used again after a restart. */
    event_store_next_id(pipeline->store, MAX(record->capture, record->channel_capture));
    event_store_add(pipeline->store, record);
    publish(pipeline, record, "event", is_announced);
    tell_listeners(pipeline, record);
    if (event_has_captures(record)) {
        struct pending_capture pending = {pipeline, event_record_copy(record), is_announced};
        event_captures_notify(&pipeline->captures, record, on_captures_done,
                              g_memdup2(&pending, sizeof pending));
    }
}

static void on_rule(void *context, const char *rule, bool is_announced,
                    const struct event_record *record)
{
    const struct event_pipeline *pipeline = context;
    for (size_t i = 0; i < pipeline->listener_count; i++)
        if (pipeline->listeners[i].on_rule)
            pipeline->listeners[i].on_rule(pipeline->listeners[i].context, rule, is_announced,
                                           record);
}

static void on_ongoing(void *pipeline, const struct event_record *record)
{
    announce(pipeline, "ongoing", record);
}

static void on_ongoing_change(void *pipeline)
{
    event_feed_note_change(&((struct event_pipeline *)pipeline)->feed);
}

static uint64_t next_id(void *pipeline)
{
    return event_store_next_id(((struct event_pipeline *)pipeline)->store, 0);
}

/* ---- For later features ---- */

void event_pipeline_set_labeller(struct event_pipeline *pipeline,
                                 const struct event_labeller *labeller)
{
    pipeline->flow.labeller = labeller;
}

void event_pipeline_listen(struct event_pipeline *pipeline, const struct event_listener *listener)
{
    g_assert(pipeline->listener_count < G_N_ELEMENTS(pipeline->listeners));
    pipeline->listeners[pipeline->listener_count] = *listener;
    pipeline->listener_count++;
}

bool event_pipeline_add_remote(struct event_pipeline *pipeline, const struct event_record *record)
{
    if (record->id <= event_store_newest_id(pipeline->store))
        return true;
    if (!event_store_add_numbered(pipeline->store, record))
        return false;
    publish(pipeline, record, "event", false);
    tell_listeners(pipeline, record);
    if (record->event.time_s + record->event.duration_s > clock_utc_s() - max_alerted_age_s)
        event_flow_judge_remote(&pipeline->flow, record);
    return true;
}

void event_pipeline_drain(struct event_pipeline *pipeline)
{
    event_flow_close(&pipeline->flow);
}

/* ---- The feature's part ---- */

static const struct event_settings *event_settings_of(const struct dispatcher *dispatcher)
{
    return receiver_settings_of(dispatcher_settings(dispatcher), &event_setting_group);
}

static double quota_bytes(const struct dispatcher *dispatcher)
{
    return dispatcher_quota_bytes(dispatcher, event_settings_of(dispatcher)->events_quota_mb);
}

static void apply_settings(struct event_pipeline *pipeline)
{
    struct detector_worker *detector = pipeline->flow.detector;
    const struct event_settings *settings = event_settings_of(pipeline->dispatcher);
    event_flow_set_rules(&pipeline->flow, settings->rules, dispatcher_id(pipeline->dispatcher));
    event_store_set_quota(pipeline->store, quota_bytes(pipeline->dispatcher));
    pipeline->has_mqtt_messages = settings->mqtt_messages;
    pipeline->feed.guest_view = event_view_of(pipeline->app, false);
    detector->sink.margin_db = settings->event_margin_db;
    detector->is_on =
        settings->events && receiver_has_source(dispatcher_receiver(pipeline->dispatcher));
}

/* Kernels can take longer to build than the ring lasts, so that must not wait for the first call.
 * Only this thread replaces the rules. */
static void prepare_recorder(const struct event_pipeline *pipeline)
{
    const struct spectrum_params *params = dispatcher_params(pipeline->dispatcher);
    if (pipeline->flow.detector->is_on && rule_matcher_records_audio(pipeline->flow.rules) &&
        dispatcher_status(pipeline->dispatcher)->source.state == SOURCE_RUNNING &&
        !params->is_sweeping)
        call_recorder_prepare(pipeline->captures.recorder, params->tuning.sample_rate_hz);
}

void event_pipeline_on_change(void *state, unsigned changes)
{
    struct event_pipeline *pipeline = state;
    pipeline->flow.detector->sink.is_radio =
        dispatcher_status(pipeline->dispatcher)->source.is_tunable;
    if (changes & CHANGE_SETTINGS)
        apply_settings(pipeline);
    prepare_recorder(pipeline);
}

bool event_pipeline_open(void *state, struct app *app, struct dispatcher *dispatcher,
                         struct error *err)
{
    struct event_pipeline *pipeline = state;
    struct receiver *receiver = dispatcher_receiver(dispatcher);
    const struct captures *captures = feature_state(app, &capture_feature, dispatcher);
    const struct recordings *recordings = feature_state(app, &recordings_feature, dispatcher);
    *pipeline = (struct event_pipeline){
        .app = app,
        .dispatcher = dispatcher,
        .publisher = mqtt_publisher(app),
        .captures = {captures->dir, captures->worker, recordings->recorder},
        .feed = {feature_state(app, &stream_feature, dispatcher), list_all_ongoing, pipeline}};
    event_feed_open(&pipeline->feed, app->loop);
    /* Captures take their numbers from the ids, and outlive a file of events that was moved away.
     */
    pipeline->store = event_store_open(dispatcher_folder(dispatcher), quota_bytes(dispatcher),
                                       capture_dir_get_status(captures->dir).newest + 1, err);
    struct event_flow_config flow = {
        app_opencl(app),
        receiver_ring(receiver),
        decoders_of(app, dispatcher),
        &pipeline->captures,
        {on_end, on_rule, on_ongoing, on_ongoing_change, next_id, pipeline}};
    event_flow_init(&pipeline->flow, &flow);
    if (!pipeline->store)
        return false;
    struct error flaw;
    if (!rules_check(event_settings_of(dispatcher)->rules, "rules", &flaw))
        log_warning("%s: %s", dispatcher_id(dispatcher), flaw.text);
    event_pipeline_on_change(pipeline, CHANGE_SETTINGS);
    return !receiver_has_source(receiver) || event_flow_start(&pipeline->flow, err);
}

void event_pipeline_close(void *state)
{
    struct event_pipeline *pipeline = state;
    event_flow_close(&pipeline->flow);
    if (pipeline->flow.analysis)
        decoders_close(pipeline->flow.config.decoders);
    if (pipeline->store)
        event_store_close(pipeline->store);
    /* Their last files are published too. */
    capture_worker_close(pipeline->captures.worker);
    call_recorder_close(pipeline->captures.recorder, max_recorder_closing_s);
    event_feed_close(&pipeline->feed);
}

void event_pipeline_destroy(void *state)
{
    struct event_pipeline *pipeline = state;
    event_flow_destroy(&pipeline->flow);
    event_store_destroy(pipeline->store);
    event_feed_destroy(&pipeline->feed);
}

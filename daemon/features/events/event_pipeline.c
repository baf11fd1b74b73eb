#include "features/events/events.h"

#include <math.h>

#include "features/events/rules.h"
#include "features/mqtt/mqtt.h"

enum {
    PAUSE_MS = 100,
    MAX_BATCH = 256,
};

/* An event whose samples are waiting to be saved. */
struct pending_capture {
    struct event_pipeline *pipeline;
    struct event_record *record;
    bool is_announced;
    char *label, *comment;
};

cJSON *event_pipeline_describe(const struct event_pipeline *pipeline,
                               const struct event_record *record)
{
    cJSON *json = event_record_to_json(record);
    g_autofree char *name = capture_dir_name_of(pipeline->captures->dir, record->id);
    g_autofree char *path = name ? g_strdup_printf(ROUTE_API "receivers/%s/captures/%s",
                                                   dispatcher_id(pipeline->dispatcher), name)
                                 : NULL;
    cJSON_AddItemToObject(json, "capture", path ? cJSON_CreateString(path) : cJSON_CreateNull());
    return json;
}

/* Viewers get events at once if they are few, else in batches. */
static void send_batch(uv_timer_t *pause)
{
    struct event_pipeline *pipeline = pause->data;
    size_t count = queue_get_counts(pipeline->unsent).items;
    if (count == 0)
        return;
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", "events");
    cJSON *events = cJSON_AddArrayToObject(message, "events");
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(events, queue_pop(pipeline->unsent));
    pipeline->missed += count * viewer_list_offer(pipeline->viewers, message);
    uv_timer_start(pause, send_batch, PAUSE_MS, 0);
}

static void on_wake(uv_async_t *wake)
{
    struct event_pipeline *pipeline = wake->data;
    if (!uv_is_active((uv_handle_t *)&pipeline->pause))
        send_batch(&pipeline->pause);
}

static void free_event(void *event)
{
    cJSON_Delete(event);
}

static void publish(struct event_pipeline *pipeline, const struct event_record *record,
                    const char *topic, bool is_announced)
{
    cJSON *json = event_pipeline_describe(pipeline, record);
    if (is_announced && pipeline->publisher)
        publisher_send(pipeline->publisher, dispatcher_id(pipeline->dispatcher), topic, json,
                       false);
    queue_push(pipeline->unsent, json);
    uv_async_send(&pipeline->wake);
}

static void on_capture_done(void *context, bool is_saved)
{
    g_autofree struct pending_capture *pending = context;
    if (is_saved)
        publish(pending->pipeline, pending->record, "capture", pending->is_announced);
    g_free(pending->record);
    g_free(pending->label);
    g_free(pending->comment);
}

static void request_capture(struct event_pipeline *pipeline, const struct event_record *record,
                            const struct rule_match *match)
{
    const struct event *event = &record->event;
    g_autoptr(cJSON) rule_names = cJSON_Parse(record->rules);
    struct pending_capture *pending = g_new(struct pending_capture, 1);
    *pending = (struct pending_capture){
        pipeline, event_record_copy(record), match->is_announced,
        g_strdup(cJSON_GetStringValue(rule_names->child)),
        g_strdup_printf("peak %.1f dBFS, SNR %.1f dB", event->peak_dbfs, event->snr_db)};
    struct frequency_range band = {round(event->frequency_hz - event->bandwidth_hz / 2),
                                   round(event->frequency_hz + event->bandwidth_hz / 2)};
    struct capture_request request = {
        .id = record->id,
        .note = {event->first_sample, event->sample_count, band, pending->label, pending->comment},
        .before_s = match->before_s,
        .after_s = match->after_s,
        .container = match->container,
        .on_done = on_capture_done,
        .context = pending};
    capture_worker_add(pipeline->captures->worker, &request);
}

static void on_event(void *context, const struct event *event)
{
    struct event_pipeline *pipeline = context;
    pthread_mutex_lock(&pipeline->mutex);
    struct rule_match match = rule_matcher_apply(pipeline->rules, event);
    pthread_mutex_unlock(&pipeline->mutex);

    struct event_record record = {.event = *event, .rules = match.rules};
    event_store_add(pipeline->store, &record);
    publish(pipeline, &record, "event", match.is_announced);
    if (match.is_captured)
        request_capture(pipeline, &record, &match);
    cJSON_free(match.rules);
}

static const struct event_settings *event_settings_of(const struct dispatcher *dispatcher)
{
    return receiver_settings_of(dispatcher_settings(dispatcher), &event_setting_group);
}

void event_pipeline_on_change(void *state, unsigned changes)
{
    struct event_pipeline *pipeline = state;
    if (!(changes & CHANGE_SETTINGS))
        return;
    const struct event_settings *settings = event_settings_of(pipeline->dispatcher);
    pthread_mutex_lock(&pipeline->mutex);
    struct rule_matcher *old = pipeline->rules;
    pipeline->rules =
        rule_matcher_create(settings->rules, dispatcher_id(pipeline->dispatcher), old);
    pthread_mutex_unlock(&pipeline->mutex);
    rule_matcher_destroy(old);
    event_store_set_quota(pipeline->store, settings->events_quota_mb * 1e6);
    bool has_source = receiver_has_source(dispatcher_receiver(pipeline->dispatcher));
    pipeline->detector->sink.margin_db = settings->event_margin_db;
    pipeline->detector->is_on = settings->events && has_source;
}

bool event_pipeline_open(void *state, struct app *app, struct dispatcher *dispatcher,
                         struct error *err)
{
    struct event_pipeline *pipeline = state;
    struct receiver *receiver = dispatcher_receiver(dispatcher);
    *pipeline = (struct event_pipeline){
        .dispatcher = dispatcher,
        .publisher = mqtt_publisher(app),
        .captures = feature_state(app, &capture_feature, dispatcher),
        .viewers = feature_state(app, &stream_feature, dispatcher),
        .unsent = queue_create(
            (struct queue_config){MAX_BATCH, QUEUE_DROP_NEWEST, .free_item = free_event}),
        .detector =
            detector_worker_create(app_opencl(app), receiver_ring(receiver), on_event, pipeline)};
    uv_async_init(app->loop, &pipeline->wake, on_wake);
    uv_timer_init(app->loop, &pipeline->pause);
    pipeline->wake.data = pipeline->pause.data = pipeline;
    /* Captures are named by id, and outlive a file of events that was moved away. */
    pipeline->store = event_store_open(
        dispatcher_folder(dispatcher), event_settings_of(dispatcher)->events_quota_mb * 1e6,
        capture_dir_get_status(pipeline->captures->dir).newest_id + 1, err);
    if (!pipeline->store)
        return false;
    event_pipeline_on_change(pipeline, CHANGE_SETTINGS);
    return !receiver_has_source(receiver) ||
           ring_reader_resume(pipeline->detector->reader, SIZE_MAX, err);
}

void event_pipeline_close(void *state)
{
    struct event_pipeline *pipeline = state;
    detector_worker_stop(pipeline->detector);
    if (pipeline->store)
        event_store_close(pipeline->store);
    capture_worker_close(pipeline->captures->worker); /* its last captures are published too */
    uv_close((uv_handle_t *)&pipeline->wake, NULL);
    uv_close((uv_handle_t *)&pipeline->pause, NULL);
}

void event_pipeline_destroy(void *state)
{
    struct event_pipeline *pipeline = state;
    detector_worker_destroy(pipeline->detector);
    event_store_destroy(pipeline->store);
    queue_destroy(pipeline->unsent);
    rule_matcher_destroy(pipeline->rules);
}

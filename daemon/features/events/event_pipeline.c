#include "features/events/events.h"

#include <math.h>

#include "base/log.h"
#include "features/events/rules.h"
#include "features/mqtt/mqtt.h"

enum {
    PAUSE_MS = 100,
    MAX_BATCH = 256,
};

/* The parts of one transmission start within this of each other. */
static const double same_start_s = 0.05;
/* Other captures wait for an event that may yet be captured, while its start is likely to be kept.
 */
static const double max_undecided_s = 10;

/* An event from its first listing to its end. */
struct transmission {
    struct event_record record; /* borrows `rules` */
    struct rule_match match;
    char *rules;
    bool is_listed; /* in the detector's latest progress */
};

/* An event whose samples are waiting to be saved. */
struct pending_capture {
    struct event_pipeline *pipeline;
    struct event_record *record;
    bool is_announced;
};

static void transmission_free(void *data)
{
    g_autofree struct transmission *transmission = data;
    cJSON_Delete(transmission->match.names);
    cJSON_free(transmission->rules);
}

/* ---- Telling ---- */

cJSON *event_pipeline_describe(const struct event_pipeline *pipeline,
                               const struct event_record *record, unsigned view)
{
    struct event_record shown = *record;
    shown.emitter = event_labeller_resolve(pipeline->labeller, record);
    cJSON *json = event_record_to_json(&shown, view);
    g_autofree char *name = capture_dir_name_of(pipeline->captures->dir, record->capture);
    g_autofree char *path = name ? g_strdup_printf(ROUTE_API "receivers/%s/captures/%s",
                                                   dispatcher_id(pipeline->dispatcher), name)
                                 : NULL;
    cJSON_AddItemToObject(json, "capture", path ? cJSON_CreateString(path) : cJSON_CreateNull());
    cJSON_AddBoolToObject(json, "capture_truncated", record->is_capture_truncated);
    return json;
}

cJSON *event_pipeline_list_ongoing(struct event_pipeline *pipeline, const struct event_query *query)
{
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&pipeline->mutex);
    for (guint i = 0; i < pipeline->ongoing->len; i++) {
        const struct transmission *transmission = pipeline->ongoing->pdata[i];
        if (event_query_matches(query, &transmission->record))
            cJSON_AddItemToArray(list, event_pipeline_describe(pipeline, &transmission->record, 0));
    }
    pthread_mutex_unlock(&pipeline->mutex);
    return list;
}

static void send_ongoing(struct event_pipeline *pipeline)
{
    struct event_query all = event_query_all();
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", "ongoing");
    cJSON_AddItemToObject(message, "events", event_pipeline_list_ongoing(pipeline, &all));
    /* A viewer that missed the last list would show it for good. */
    if (viewer_list_offer(pipeline->viewers, message) > 0)
        pipeline->has_ongoing_changed = true;
}

/* Viewers get events at once if they are few, else in batches. */
static void send_batch(uv_timer_t *pause)
{
    struct event_pipeline *pipeline = pause->data;
    size_t count = queue_get_counts(pipeline->unsent).items;
    if (atomic_exchange(&pipeline->has_ongoing_changed, false)) {
        send_ongoing(pipeline);
        uv_timer_start(pause, send_batch, PAUSE_MS, 0);
    }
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

static void announce(const struct event_pipeline *pipeline, const char *topic, const cJSON *json)
{
    if (pipeline->publisher)
        publisher_send(pipeline->publisher, dispatcher_id(pipeline->dispatcher), topic, json,
                       false);
}

static void publish(struct event_pipeline *pipeline, const struct event_record *record,
                    const char *topic, bool is_announced)
{
    cJSON *json = event_pipeline_describe(pipeline, record, 0);
    if (is_announced)
        announce(pipeline, topic, json);
    queue_push(pipeline->unsent, json);
    uv_async_send(&pipeline->wake);
}

static void on_capture_done(void *context, bool is_saved)
{
    g_autofree struct pending_capture *pending = context;
    if (is_saved)
        publish(pending->pipeline, pending->record, "capture", pending->is_announced);
    g_free(pending->record);
}

/* ---- Following an event: the detector's thread, with the mutex held ---- */

static void request_capture(struct event_pipeline *pipeline, struct transmission *transmission,
                            bool has_ended)
{
    struct event_record *record = &transmission->record;
    const struct event *event = &record->event;
    const struct rule_match *match = &transmission->match;
    g_autofree char *comment = g_strdup_printf("peak %.1f dBFS, SNR %.1f dB%s", event->peak_dbfs,
                                               event->snr_db, event->clipping ? ", clipping" : "");
    struct frequency_range band = {round(event->frequency_hz - event->bandwidth_hz / 2),
                                   round(event->frequency_hz + event->bandwidth_hz / 2)};
    struct capture_request request = {
        .number = record->capture,
        /* Mostly that is this event's id. */
        .new_number = MAX(event_store_next_id(pipeline->store, 0), pipeline->last_capture + 1),
        .key = event->key,
        .is_ongoing = !has_ended,
        .note = {event->first_sample, event->sample_count, band, match->names->child->valuestring,
                 comment},
        .tuning = event->tuning,
        .before_s = match->before_s,
        .after_s = match->after_s,
        .max_s = match->max_capture_s,
        .container = match->container};
    record->capture =
        capture_worker_add(pipeline->captures->worker, &request, &record->is_capture_truncated);
    /* No event's id is below its capture's number, so no number is used again after a restart. */
    pipeline->last_capture = MAX(pipeline->last_capture, record->capture);
    event_store_next_id(pipeline->store, record->capture);
}

/* Returns whether there is something new to announce. */
static bool update(struct event_pipeline *pipeline, struct transmission *transmission,
                   const struct event *event, bool has_ended)
{
    uint64_t key = transmission->record.event.key;
    transmission->record.event = *event;
    transmission->record.event.key = key;
    const struct event_labeller *labeller = pipeline->labeller;
    if (has_ended && labeller && labeller->label)
        transmission->record.emitter =
            labeller->label(labeller->context, &transmission->record, NULL);
    bool is_news = rule_matcher_apply(pipeline->rules, event, has_ended, &transmission->match);
    cJSON_free(transmission->rules);
    transmission->record.rules = transmission->rules =
        cJSON_PrintUnformatted(transmission->match.names);
    if (transmission->match.is_captured)
        request_capture(pipeline, transmission, has_ended);
    return is_news;
}

static void tell_listeners(const struct event_pipeline *pipeline, const struct event_record *record)
{
    for (guint i = 0; i < pipeline->listeners->len; i++) {
        struct event_listener listener =
            g_array_index(pipeline->listeners, struct event_listener, i);
        if (listener.on_record)
            listener.on_record(listener.context, record);
    }
}

/* Frees the transmission. */
static void finish(struct event_pipeline *pipeline, struct transmission *transmission,
                   struct event event)
{
    struct event_record *record = &transmission->record;
    bool is_announced =
        update(pipeline, transmission, &event, true) || transmission->match.is_announced;
    event_store_add(pipeline->store, record);
    tell_listeners(pipeline, record);
    publish(pipeline, record, "event", is_announced);
    if (record->capture) {
        struct pending_capture pending = {pipeline, event_record_copy(record), is_announced};
        capture_worker_notify(pipeline->captures->worker, record->capture, on_capture_done,
                              g_memdup2(&pending, sizeof pending));
    }
    transmission_free(transmission);
}

static bool is_part_of(const struct event *part, const struct event *whole)
{
    return part->key == whole->key ||
           (fabs(part->time_s - whole->time_s) < same_start_s &&
            fabs(part->frequency_hz - whole->frequency_hz) < whole->bandwidth_hz / 2);
}

/* Takes an ended event's parts off the list, and returns one on which most rules have fired. */
static struct transmission *take_parts(struct event_pipeline *pipeline, const struct event *event)
{
    struct transmission *kept = g_new0(struct transmission, 1);
    for (guint i = pipeline->ongoing->len; i-- > 0;) {
        struct transmission *part = pipeline->ongoing->pdata[i];
        if (!is_part_of(&part->record.event, event))
            continue;
        g_ptr_array_remove_index(pipeline->ongoing, i);
        pipeline->has_ongoing_changed = true;
        bool is_better =
            cJSON_GetArraySize(part->match.names) >= cJSON_GetArraySize(kept->match.names);
        struct transmission *other = is_better ? kept : part;
        kept = is_better ? part : kept;
        if (other->match.is_captured)
            request_capture(pipeline, other, true);
        transmission_free(other);
    }
    return kept;
}

static void on_event(void *context, const struct event *event)
{
    struct event_pipeline *pipeline = context;
    pthread_mutex_lock(&pipeline->mutex);
    finish(pipeline, take_parts(pipeline, event), *event);
    pthread_mutex_unlock(&pipeline->mutex);
}

/* An event that a rule has fired on is stored even if the detector has taken it back. */
static void remove_unlisted(struct event_pipeline *pipeline, bool stores_all)
{
    for (guint i = 0; i < pipeline->ongoing->len;) {
        struct transmission *transmission = pipeline->ongoing->pdata[i];
        if (transmission->is_listed) {
            transmission->is_listed = false;
            i++;
            continue;
        }
        g_ptr_array_remove_index(pipeline->ongoing, i);
        transmission->record.event.is_truncated = true;
        if (stores_all || transmission->match.names)
            finish(pipeline, transmission, transmission->record.event);
        else
            transmission_free(transmission);
    }
}

static struct transmission *find_or_add(struct event_pipeline *pipeline, uint64_t key)
{
    for (guint i = 0; i < pipeline->ongoing->len; i++)
        if (((struct transmission *)pipeline->ongoing->pdata[i])->record.event.key == key)
            return pipeline->ongoing->pdata[i];
    struct transmission *transmission = g_new0(struct transmission, 1);
    transmission->record.event.key = key;
    g_ptr_array_add(pipeline->ongoing, transmission);
    return transmission;
}

static void on_progress(void *context, const struct event_progress *progress)
{
    struct event_pipeline *pipeline = context;
    uint64_t undecided = UINT64_MAX, now = 0;
    pthread_mutex_lock(&pipeline->mutex);
    bool has_changed = progress->count > 0 || pipeline->ongoing->len > 0;
    for (size_t i = 0; i < progress->count; i++) {
        const struct event *event = &progress->ongoing[i];
        struct transmission *transmission = find_or_add(pipeline, event->key);
        transmission->is_listed = true;
        if (update(pipeline, transmission, event, false)) {
            g_autoptr(cJSON) json = event_pipeline_describe(pipeline, &transmission->record, 0);
            announce(pipeline, "ongoing", json);
        }
        if (!transmission->match.is_captured && event->duration_s < max_undecided_s &&
            rule_matcher_may_capture(pipeline->rules, event))
            undecided = MIN(undecided, event->first_sample);
        now = MAX(now, event->first_sample + event->sample_count);
    }
    remove_unlisted(pipeline, false);
    pthread_mutex_unlock(&pipeline->mutex);
    capture_worker_settle(pipeline->captures->worker, MIN(progress->settled_sample, undecided),
                          undecided, now);
    if (has_changed) {
        pipeline->has_ongoing_changed = true;
        uv_async_send(&pipeline->wake);
    }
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

void event_pipeline_on_change(void *state, unsigned changes)
{
    struct event_pipeline *pipeline = state;
    pipeline->detector->sink.is_radio = dispatcher_status(pipeline->dispatcher)->source.is_tunable;
    if (!(changes & CHANGE_SETTINGS))
        return;
    const struct event_settings *settings = event_settings_of(pipeline->dispatcher);
    pthread_mutex_lock(&pipeline->mutex);
    struct rule_matcher *old = pipeline->rules;
    pipeline->rules =
        rule_matcher_create(settings->rules, dispatcher_id(pipeline->dispatcher), old);
    pthread_mutex_unlock(&pipeline->mutex);
    rule_matcher_destroy(old);
    event_store_set_quota(pipeline->store, quota_bytes(pipeline->dispatcher));
    bool has_source = receiver_has_source(dispatcher_receiver(pipeline->dispatcher));
    pipeline->detector->sink.margin_db = settings->event_margin_db;
    pipeline->has_mqtt_messages = settings->mqtt_messages;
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
            detector_worker_create(app_opencl(app), receiver_ring(receiver), &pipeline->sink),
        .sink = {on_event, pipeline, .on_progress = on_progress},
        .listeners = g_array_new(false, false, sizeof(struct event_listener)),
        .ongoing = g_ptr_array_new()};
    uv_async_init(app->loop, &pipeline->wake, on_wake);
    uv_timer_init(app->loop, &pipeline->pause);
    pipeline->wake.data = pipeline->pause.data = pipeline;
    /* Captures take their numbers from the ids, and outlive a file of events that was moved away.
     */
    pipeline->store =
        event_store_open(dispatcher_folder(dispatcher), quota_bytes(dispatcher),
                         capture_dir_get_status(pipeline->captures->dir).newest + 1, err);
    if (!pipeline->store)
        return false;
    struct error flaw;
    if (!rules_check(event_settings_of(dispatcher)->rules, "rules", &flaw))
        log_warning("%s: %s", dispatcher_id(dispatcher), flaw.text);
    event_pipeline_on_change(pipeline, CHANGE_SETTINGS);
    return !receiver_has_source(receiver) ||
           ring_reader_resume(pipeline->detector->reader, SIZE_MAX, err);
}

void event_pipeline_set_labeller(struct event_pipeline *pipeline,
                                 const struct event_labeller *labeller)
{
    pipeline->labeller = labeller;
}

void event_pipeline_listen(struct event_pipeline *pipeline, const struct event_listener *listener)
{
    pthread_mutex_lock(&pipeline->mutex);
    g_array_append_val(pipeline->listeners, *listener);
    pthread_mutex_unlock(&pipeline->mutex);
}

bool event_pipeline_add_remote(struct event_pipeline *pipeline, const struct event_record *record)
{
    if (record->id <= event_store_newest_id(pipeline->store))
        return true;
    if (!event_store_add_numbered(pipeline->store, record))
        return false;
    tell_listeners(pipeline, record);
    publish(pipeline, record, "event", false);
    return true;
}

void event_pipeline_drain(struct event_pipeline *pipeline)
{
    detector_worker_stop(pipeline->detector);
    pthread_mutex_lock(&pipeline->mutex);
    remove_unlisted(pipeline, true);
    pthread_mutex_unlock(&pipeline->mutex);
}

void event_pipeline_close(void *state)
{
    struct event_pipeline *pipeline = state;
    event_pipeline_drain(pipeline);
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
    g_ptr_array_unref(pipeline->ongoing);
    g_array_unref(pipeline->listeners);
}

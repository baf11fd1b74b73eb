#include "features/events/event_pipeline.h"

#include "app/describe.h"
#include "settings/folders.h"

static const double bytes_per_mb = 1e6;

const struct receiver_settings *event_pipeline_settings(const struct event_pipeline *event_pipeline)
{
    return &receiver_list_settings(event_pipeline->receivers)
                ->receivers[receiver_list_index_of(event_pipeline->receivers,
                                                   event_pipeline->dispatcher)];
}

bool event_pipeline_is_sweeping(const struct event_pipeline *event_pipeline)
{
    return event_pipeline_settings(event_pipeline)->sweep.bin_hz > 0;
}

cJSON *event_pipeline_describe_event(const struct event_pipeline *event_pipeline,
                                     const struct event_record *record)
{
    cJSON *json = event_record_to_json(record);
    g_autofree char *name = capture_dir_name_of(event_pipeline->capture_dir, record->id);
    g_autofree char *path =
        name ? g_strdup_printf(ROUTE_API "receivers/%s/captures/%s", event_pipeline->id, name)
             : NULL;
    cJSON_AddItemToObject(json, "capture", path ? cJSON_CreateString(path) : cJSON_CreateNull());
    return json;
}

static void tell(struct event_pipeline *event_pipeline, const struct event_record *record,
                 const char *kind, bool is_announced)
{
    cJSON *json = event_pipeline_describe_event(event_pipeline, record);
    if (is_announced && event_pipeline->publisher)
        publisher_send(event_pipeline->publisher, event_pipeline->id, kind, json, false);
    event_push_post(event_pipeline->event_push, json);
}

static void on_saved(void *event_pipeline, const struct event_record *record, bool is_announced)
{
    tell(event_pipeline, record, "capture", is_announced);
}

static void on_event(void *context, const struct event *event)
{
    struct event_pipeline *event_pipeline = context;
    pthread_mutex_lock(&event_pipeline->mutex);
    struct rule_match rule_match = rule_matcher_judge(event_pipeline->rule_matcher, event);
    g_autofree char *hardware = rule_match.is_captured ? g_strdup(event_pipeline->hardware) : NULL;
    pthread_mutex_unlock(&event_pipeline->mutex);

    struct event_record record = {.event = *event, .rules = rule_match.rules};
    event_store_add(event_pipeline->store, &record);
    tell(event_pipeline, &record, "event", rule_match.is_announced);
    if (rule_match.is_captured)
        capture_worker_add(event_pipeline->capture_worker, &record, &rule_match, hardware);
    cJSON_free(rule_match.rules);
}

static void announce_state(const struct event_pipeline *event_pipeline)
{
    if (!event_pipeline->publisher)
        return;
    const struct iq_tuning *tuning = &dispatcher_params(event_pipeline->dispatcher)->tuning;
    g_autoptr(cJSON) json = describe_state(dispatcher_status(event_pipeline->dispatcher), false);
    /* A retained message would soon be wrong about a sweep's progress. */
    cJSON_DeleteItemFromObjectCaseSensitive(json, "sweep");
    cJSON_AddNumberToObject(json, "frequency_hz", tuning->frequency_hz);
    cJSON_AddNumberToObject(json, "sample_rate_hz", tuning->sample_rate_hz);
    cJSON_AddBoolToObject(json, "sweeping", event_pipeline_is_sweeping(event_pipeline));
    publisher_send(event_pipeline->publisher, event_pipeline->id, "state", json, true);
}

static void read_rules(struct event_pipeline *event_pipeline)
{
    pthread_mutex_lock(&event_pipeline->mutex);
    struct rule_matcher *old = event_pipeline->rule_matcher;
    event_pipeline->rule_matcher = rule_matcher_create(
        receiver_list_settings(event_pipeline->receivers)->rules, event_pipeline->id, old);
    rule_matcher_destroy(old);
    g_free(event_pipeline->hardware);
    event_pipeline->hardware =
        g_utf8_make_valid(dispatcher_status(event_pipeline->dispatcher)->source.name, -1);
    pthread_mutex_unlock(&event_pipeline->mutex);
}

static struct detector_worker_settings
detector_worker_settings_of(const struct receiver_settings *settings)
{
    return (struct detector_worker_settings){.is_on = settings->events,
                                             .margin_db = settings->event_margin_db};
}

static void on_change(void *context, unsigned changes)
{
    struct event_pipeline *event_pipeline = context;
    if (changes & CHANGE_SETTINGS) {
        const struct receiver_settings *settings = event_pipeline_settings(event_pipeline);
        read_rules(event_pipeline);
        event_store_set_quota(event_pipeline->store, settings->events_quota_mb * bytes_per_mb);
        capture_dir_set_quota(event_pipeline->capture_dir,
                              settings->captures_quota_mb * bytes_per_mb);
        capture_worker_wake(event_pipeline->capture_worker);
        if (event_pipeline->detector_worker)
            detector_worker_apply(event_pipeline->detector_worker,
                                  detector_worker_settings_of(settings));
    }
    if (changes & (CHANGE_SETTINGS | CHANGE_STATUS))
        announce_state(event_pipeline);
}

static bool open_storage(struct event_pipeline *event_pipeline, struct error *err)
{
    const struct receiver_settings *settings = event_pipeline_settings(event_pipeline);
    g_autofree char *folder =
        folders_path(receiver_list_settings(event_pipeline->receivers)->state_dir,
                     event_pipeline->id, settings->source);
    g_autofree char *captures = g_build_filename(folder, "captures", NULL);
    event_pipeline->capture_dir =
        capture_dir_open(captures, settings->captures_quota_mb * bytes_per_mb);
    /* Captures are named by id, and outlive a file of events that was moved away. */
    event_pipeline->store =
        event_store_open(folder, settings->events_quota_mb * bytes_per_mb,
                         capture_dir_get_status(event_pipeline->capture_dir).newest_id + 1, err);
    return event_pipeline->store != NULL;
}

bool event_pipeline_open(struct event_pipeline *event_pipeline, struct app *app,
                         size_t receiver_index, struct publisher *publisher, struct error *err)
{
    struct receiver_list *receivers = app->receivers;
    struct dispatcher *dispatcher = receiver_list_dispatcher(receivers, receiver_index);
    *event_pipeline = (struct event_pipeline){
        .id = g_strdup(receiver_list_settings(receivers)->receivers[receiver_index].id),
        .receivers = receivers,
        .dispatcher = dispatcher,
        .listener = {.on_change = on_change, .context = event_pipeline},
        .publisher = publisher,
        .event_push = event_push_create(app->loop, app->viewer_list, dispatcher),
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    read_rules(event_pipeline);
    if (!open_storage(event_pipeline, err))
        return false;
    struct ring *ring = receiver_ring(dispatcher_receiver(dispatcher));
    event_pipeline->capture_worker = capture_worker_start(
        event_pipeline->id, ring, event_pipeline->capture_dir, on_saved, event_pipeline, err);
    if (!event_pipeline->capture_worker)
        return false;
    dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &event_pipeline->listener);
    announce_state(event_pipeline);
    if (receiver_is_archive(dispatcher_receiver(dispatcher)))
        return true;
    event_pipeline->detector_worker =
        detector_worker_start(receiver_list_opencl(receivers), ring,
                              detector_worker_settings_of(event_pipeline_settings(event_pipeline)),
                              on_event, event_pipeline, err);
    return event_pipeline->detector_worker != NULL;
}

void event_pipeline_close(struct event_pipeline *event_pipeline)
{
    dispatcher_unsubscribe(&event_pipeline->listener);
    if (event_pipeline->detector_worker)
        detector_worker_stop(event_pipeline->detector_worker);
    if (event_pipeline->store)
        event_store_close(event_pipeline->store);
    if (event_pipeline->capture_worker)
        capture_worker_close(event_pipeline->capture_worker);
    event_push_close(event_pipeline->event_push);
}

void event_pipeline_destroy(struct event_pipeline *event_pipeline)
{
    detector_worker_destroy(event_pipeline->detector_worker);
    capture_worker_destroy(event_pipeline->capture_worker);
    event_store_destroy(event_pipeline->store);
    capture_dir_destroy(event_pipeline->capture_dir);
    event_push_destroy(event_pipeline->event_push);
    rule_matcher_destroy(event_pipeline->rule_matcher);
    g_free(event_pipeline->hardware);
    g_free(event_pipeline->id);
}

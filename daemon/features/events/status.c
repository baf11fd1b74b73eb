/* The feature's part of the status and the metrics. */
#include "features/events/internal.h"

struct readings {
    struct detector_worker_status detector_worker;
    struct event_store_status store;
    struct capture_worker_status capture_worker;
    struct capture_dir_status capture_dir;
};

static struct readings read_parts(struct event_pipeline *event_pipeline)
{
    /* The lookout first: once it has finished, the others have had all its events. */
    struct readings readings = {0};
    if (event_pipeline->detector_worker)
        readings.detector_worker = detector_worker_get_status(event_pipeline->detector_worker);
    readings.store = event_store_get_status(event_pipeline->store);
    readings.capture_worker = capture_worker_get_status(event_pipeline->capture_worker);
    readings.capture_dir = capture_dir_get_status(event_pipeline->capture_dir);
    return readings;
}

static const char *detector_state(const struct event_pipeline *event_pipeline,
                                  const struct detector_worker_status *detector_worker)
{
    if (!event_pipeline->detector_worker || !event_pipeline_settings(event_pipeline)->events)
        return "off";
    if (detector_worker->has_finished)
        return "ended";
    if (event_pipeline_is_sweeping(event_pipeline))
        return "resting";
    if (detector_worker->error.code)
        return "failed";
    return detector_worker->is_ready ? "detecting" : "starting";
}

static void add_count(cJSON *object, const char *key, uint64_t count)
{
    cJSON_AddNumberToObject(object, key, (double)count);
}

static void add_error(cJSON *object, const char *key, const struct error *err, const char *instead)
{
    cJSON_AddItemToObject(object, key,
                          err->code ? cJSON_CreateString(instead ? instead : err->text)
                                    : cJSON_CreateNull());
}

static cJSON *describe_rewind(const struct event_pipeline *event_pipeline)
{
    struct ring_reach reach;
    if (!ring_get_reach(receiver_ring(dispatcher_receiver(event_pipeline->dispatcher)), &reach))
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "from", reach.from_s);
    cJSON_AddNumberToObject(json, "to", reach.to_s);
    return json;
}

static void describe_receiver(struct event_pipeline *event_pipeline, bool is_owner, cJSON *receiver)
{
    struct readings now = read_parts(event_pipeline);
    cJSON *events = cJSON_AddObjectToObject(receiver, "events");
    cJSON_AddStringToObject(events, "state", detector_state(event_pipeline, &now.detector_worker));
    add_error(events, "error", &now.detector_worker.error,
              is_owner ? NULL : "the detector has failed");
    add_count(events, "detected", now.detector_worker.events);
    add_count(events, "dropped", now.detector_worker.events_dropped + now.store.dropped);
    add_count(events, "samples_examined", now.detector_worker.samples_examined);
    add_count(events, "samples_skipped", now.detector_worker.samples_skipped);
    add_count(events, "stored", now.store.stored);
    add_count(events, "bytes", now.store.bytes);
    add_error(events, "store_error", &now.store.error, NULL);

    cJSON *captures = cJSON_AddObjectToObject(receiver, "captures");
    add_count(captures, "count", now.capture_dir.count);
    add_count(captures, "bytes", now.capture_dir.bytes);
    add_count(captures, "saved", now.capture_worker.saved);
    add_count(captures, "missed", now.capture_worker.missed);
    add_error(captures, "error", &now.capture_worker.error, NULL);

    cJSON_AddItemToObject(receiver, "rewind", describe_rewind(event_pipeline));
}

static cJSON *describe_mqtt(struct publisher *publisher, bool is_owner)
{
    if (!publisher)
        return cJSON_CreateNull();
    struct publisher_status status = publisher_get_status(publisher);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "state", publisher_state_names[status.state]);
    add_error(json, "error", &status.error, is_owner ? NULL : "no connection to the broker");
    add_count(json, "sent", status.counts.sent);
    add_count(json, "queued", status.counts.queued);
    add_count(json, "dropped", status.counts.dropped);
    return json;
}

void watch_describe(void *self, bool is_owner, cJSON *status)
{
    struct watch *watch = self;
    for (size_t i = 0; i < watch->count; i++)
        describe_receiver(&watch->pipelines[i], is_owner,
                          feature_receiver_status(status, watch->pipelines[i].id));
    cJSON_AddItemToObject(status, "mqtt", describe_mqtt(watch->publisher, is_owner));
}

#define ADD(name, help, value)                                                                     \
    do {                                                                                           \
        static const struct metric metric = {name, help};                                          \
        prometheus_add(out, &metric, labels, (double)(value));                                     \
    } while (0)

static void add_receiver_metrics(struct event_pipeline *event_pipeline, struct prometheus *out)
{
    const char *const labels[] = {"receiver", event_pipeline->id, NULL};
    struct readings now = read_parts(event_pipeline);
    ADD("events_total", "Events detected.", now.detector_worker.events);
    ADD("events_dropped_total", "Events lost to the detector's limits or to a refusing disk.",
        now.detector_worker.events_dropped + now.store.dropped);
    ADD("events_unsent_total", "Events that viewers missed.",
        event_push_missed(event_pipeline->event_push));
    ADD("detector_samples_skipped_total", "Samples that the detector did not examine in time.",
        now.detector_worker.samples_skipped);
    ADD("event_store_up", "1 while events can be written.", !now.store.error.code);
    ADD("event_store_bytes", "Size of the file of events.", now.store.bytes);
    ADD("captures_saved_total", "Captures written.", now.capture_worker.saved);
    ADD("captures_missed_total", "Captures that a rule asked for in vain.",
        now.capture_worker.missed);
    ADD("captures_bytes", "Size of the captures kept.", now.capture_dir.bytes);
}

static void add_mqtt_metrics(struct publisher *publisher, struct prometheus *out)
{
    const char *const *labels = NULL;
    struct publisher_status status = publisher_get_status(publisher);
    ADD("mqtt_connected", "1 while the broker is connected.", status.state == PUBLISHER_CONNECTED);
    ADD("mqtt_sent_total", "Messages that the broker has taken.", status.counts.sent);
    ADD("mqtt_queued", "Messages that wait for the broker.", status.counts.queued);
    ADD("mqtt_dropped_total", "Messages dropped from a full queue.", status.counts.dropped);
}

void watch_add_metrics(void *self, struct prometheus *out)
{
    struct watch *watch = self;
    for (size_t i = 0; i < watch->count; i++)
        add_receiver_metrics(&watch->pipelines[i], out);
    if (watch->publisher)
        add_mqtt_metrics(watch->publisher, out);
}

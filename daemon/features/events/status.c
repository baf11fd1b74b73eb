/* The feature's part of the status and the metrics. */
#include "features/events/internal.h"

struct readings {
    struct lookout_status lookout;
    struct event_store_status store;
    struct catcher_status catcher;
    struct shelf_status shelf;
};

static struct readings read_parts(struct sentry *sentry)
{
    /* The lookout first: once it has finished, the others have had all its events. */
    struct readings readings = {0};
    if (sentry->lookout)
        readings.lookout = lookout_get_status(sentry->lookout);
    readings.store = event_store_get_status(sentry->store);
    readings.catcher = catcher_get_status(sentry->catcher);
    readings.shelf = shelf_get_status(sentry->shelf);
    return readings;
}

static const char *detector_state(const struct sentry *sentry, const struct lookout_status *lookout)
{
    if (!sentry->lookout || !sentry_settings(sentry)->events)
        return "off";
    if (lookout->has_finished)
        return "ended";
    if (sentry_is_sweeping(sentry))
        return "resting";
    if (lookout->error.code)
        return "failed";
    return lookout->is_ready ? "detecting" : "starting";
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

static cJSON *describe_rewind(const struct sentry *sentry)
{
    struct ring_reach reach;
    if (!ring_get_reach(receiver_ring(hub_receiver(sentry->hub)), &reach))
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "from", reach.from_s);
    cJSON_AddNumberToObject(json, "to", reach.to_s);
    return json;
}

static void describe_receiver(struct sentry *sentry, bool is_owner, cJSON *receiver)
{
    struct readings now = read_parts(sentry);
    cJSON *events = cJSON_AddObjectToObject(receiver, "events");
    cJSON_AddStringToObject(events, "state", detector_state(sentry, &now.lookout));
    add_error(events, "error", &now.lookout.error, is_owner ? NULL : "the detector has failed");
    add_count(events, "detected", now.lookout.events);
    add_count(events, "dropped", now.lookout.events_dropped + now.store.dropped);
    add_count(events, "samples_examined", now.lookout.samples_examined);
    add_count(events, "samples_skipped", now.lookout.samples_skipped);
    add_count(events, "stored", now.store.stored);
    add_count(events, "bytes", now.store.bytes);
    add_error(events, "store_error", &now.store.error, NULL);

    cJSON *captures = cJSON_AddObjectToObject(receiver, "captures");
    add_count(captures, "count", now.shelf.count);
    add_count(captures, "bytes", now.shelf.bytes);
    add_count(captures, "saved", now.catcher.saved);
    add_count(captures, "missed", now.catcher.missed);
    add_error(captures, "error", &now.catcher.error, NULL);

    cJSON_AddItemToObject(receiver, "rewind", describe_rewind(sentry));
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
        describe_receiver(&watch->sentries[i], is_owner,
                          feature_receiver_status(status, watch->sentries[i].id));
    cJSON_AddItemToObject(status, "mqtt", describe_mqtt(watch->publisher, is_owner));
}

#define ADD(name, help, value)                                                                     \
    do {                                                                                           \
        static const struct metric metric = {name, help};                                          \
        exposition_add(out, &metric, labels, (double)(value));                                     \
    } while (0)

static void add_receiver_metrics(struct sentry *sentry, struct exposition *out)
{
    const char *const labels[] = {"receiver", sentry->id, NULL};
    struct readings now = read_parts(sentry);
    ADD("events_total", "Events detected.", now.lookout.events);
    ADD("events_dropped_total", "Events lost to the detector's limits or to a refusing disk.",
        now.lookout.events_dropped + now.store.dropped);
    ADD("events_unsent_total", "Events that viewers missed.", bulletin_missed(sentry->bulletin));
    ADD("detector_samples_skipped_total", "Samples that the detector did not examine in time.",
        now.lookout.samples_skipped);
    ADD("event_store_up", "1 while events can be written.", !now.store.error.code);
    ADD("event_store_bytes", "Size of the file of events.", now.store.bytes);
    ADD("captures_saved_total", "Captures written.", now.catcher.saved);
    ADD("captures_missed_total", "Captures that a rule asked for in vain.", now.catcher.missed);
    ADD("captures_bytes", "Size of the captures kept.", now.shelf.bytes);
}

static void add_mqtt_metrics(struct publisher *publisher, struct exposition *out)
{
    const char *const *labels = NULL;
    struct publisher_status status = publisher_get_status(publisher);
    ADD("mqtt_connected", "1 while the broker is connected.", status.state == PUBLISHER_CONNECTED);
    ADD("mqtt_sent_total", "Messages that the broker has taken.", status.counts.sent);
    ADD("mqtt_queued", "Messages that wait for the broker.", status.counts.queued);
    ADD("mqtt_dropped_total", "Messages dropped from a full queue.", status.counts.dropped);
}

void watch_add_metrics(void *self, struct exposition *out)
{
    struct watch *watch = self;
    for (size_t i = 0; i < watch->count; i++)
        add_receiver_metrics(&watch->sentries[i], out);
    if (watch->publisher)
        add_mqtt_metrics(watch->publisher, out);
}

#include "features/events/event_pipeline.h"

#include "app/describe.h"
#include "settings/folders.h"

static const double bytes_per_mb = 1e6;

const struct receiver_settings *sentry_settings(const struct sentry *sentry)
{
    return &station_settings(sentry->station)
                ->receivers[station_index_of(sentry->station, sentry->hub)];
}

bool sentry_is_sweeping(const struct sentry *sentry)
{
    return sentry_settings(sentry)->sweep.bin_hz > 0;
}

cJSON *sentry_describe_event(const struct sentry *sentry, const struct event_record *record)
{
    cJSON *json = event_record_to_json(record);
    g_autofree char *name = shelf_name_of(sentry->shelf, record->id);
    g_autofree char *path =
        name ? g_strdup_printf(ROUTE_API "receivers/%s/captures/%s", sentry->id, name) : NULL;
    cJSON_AddItemToObject(json, "capture", path ? cJSON_CreateString(path) : cJSON_CreateNull());
    return json;
}

static void tell(struct sentry *sentry, const struct event_record *record, const char *kind,
                 bool is_announced)
{
    cJSON *json = sentry_describe_event(sentry, record);
    if (is_announced && sentry->publisher)
        publisher_send(sentry->publisher, sentry->id, kind, json, false);
    bulletin_post(sentry->bulletin, json);
}

static void on_saved(void *sentry, const struct event_record *record, bool is_announced)
{
    tell(sentry, record, "capture", is_announced);
}

static void on_event(void *context, const struct event *event)
{
    struct sentry *sentry = context;
    pthread_mutex_lock(&sentry->mutex);
    struct verdict verdict = triggers_judge(sentry->triggers, event);
    g_autofree char *hardware = verdict.is_captured ? g_strdup(sentry->hardware) : NULL;
    pthread_mutex_unlock(&sentry->mutex);

    struct event_record record = {.event = *event, .rules = verdict.rules};
    event_store_add(sentry->store, &record);
    tell(sentry, &record, "event", verdict.is_announced);
    if (verdict.is_captured)
        catcher_add(sentry->catcher, &record, &verdict, hardware);
    cJSON_free(verdict.rules);
}

static void announce_state(const struct sentry *sentry)
{
    if (!sentry->publisher)
        return;
    const struct iq_tuning *tuning = &hub_recipe(sentry->hub)->tuning;
    g_autoptr(cJSON) json = describe_state(hub_status(sentry->hub), false);
    /* A retained message would soon be wrong about a sweep's progress. */
    cJSON_DeleteItemFromObjectCaseSensitive(json, "sweep");
    cJSON_AddNumberToObject(json, "frequency_hz", tuning->frequency_hz);
    cJSON_AddNumberToObject(json, "sample_rate_hz", tuning->sample_rate_hz);
    cJSON_AddBoolToObject(json, "sweeping", sentry_is_sweeping(sentry));
    publisher_send(sentry->publisher, sentry->id, "state", json, true);
}

static void read_rules(struct sentry *sentry)
{
    pthread_mutex_lock(&sentry->mutex);
    struct triggers *old = sentry->triggers;
    sentry->triggers = triggers_create(station_settings(sentry->station)->rules, sentry->id, old);
    triggers_destroy(old);
    g_free(sentry->hardware);
    sentry->hardware = g_utf8_make_valid(hub_status(sentry->hub)->source.name, -1);
    pthread_mutex_unlock(&sentry->mutex);
}

static struct lookout_settings lookout_settings_of(const struct receiver_settings *settings)
{
    return (struct lookout_settings){.is_on = settings->events,
                                     .margin_db = settings->event_margin_db};
}

static void on_news(void *context, unsigned news)
{
    struct sentry *sentry = context;
    if (news & HUB_SETTINGS) {
        const struct receiver_settings *settings = sentry_settings(sentry);
        read_rules(sentry);
        event_store_set_quota(sentry->store, settings->events_quota_mb * bytes_per_mb);
        shelf_set_quota(sentry->shelf, settings->captures_quota_mb * bytes_per_mb);
        catcher_wake(sentry->catcher);
        if (sentry->lookout)
            lookout_apply(sentry->lookout, lookout_settings_of(settings));
    }
    if (news & (HUB_SETTINGS | HUB_STATUS))
        announce_state(sentry);
}

static bool open_storage(struct sentry *sentry, struct error *err)
{
    const struct receiver_settings *settings = sentry_settings(sentry);
    g_autofree char *folder =
        folders_path(station_settings(sentry->station)->state_dir, sentry->id, settings->source);
    g_autofree char *captures = g_build_filename(folder, "captures", NULL);
    sentry->shelf = shelf_open(captures, settings->captures_quota_mb * bytes_per_mb);
    /* Captures are named by id, and outlive a file of events that was moved away. */
    sentry->store = event_store_open(folder, settings->events_quota_mb * bytes_per_mb,
                                     shelf_get_status(sentry->shelf).newest_id + 1, err);
    return sentry->store != NULL;
}

bool sentry_open(struct sentry *sentry, struct services *services, size_t receiver_index,
                 struct publisher *publisher, struct error *err)
{
    struct station *station = services->station;
    struct hub *hub = station_hub(station, receiver_index);
    *sentry =
        (struct sentry){.id = g_strdup(station_settings(station)->receivers[receiver_index].id),
                        .station = station,
                        .hub = hub,
                        .listener = {.on_news = on_news, .context = sentry},
                        .publisher = publisher,
                        .bulletin = bulletin_create(services->loop, services->audience, hub),
                        .mutex = PTHREAD_MUTEX_INITIALIZER};
    read_rules(sentry);
    if (!open_storage(sentry, err))
        return false;
    struct ring *ring = receiver_ring(hub_receiver(hub));
    sentry->catcher = catcher_start(sentry->id, ring, sentry->shelf, on_saved, sentry, err);
    if (!sentry->catcher)
        return false;
    hub_listen(hub, LANE_MAIN, &sentry->listener);
    announce_state(sentry);
    if (receiver_is_archive(hub_receiver(hub)))
        return true;
    sentry->lookout =
        lookout_start(station_compute(station), ring, lookout_settings_of(sentry_settings(sentry)),
                      on_event, sentry, err);
    return sentry->lookout != NULL;
}

void sentry_close(struct sentry *sentry)
{
    hub_unlisten(&sentry->listener);
    if (sentry->lookout)
        lookout_stop(sentry->lookout);
    if (sentry->store)
        event_store_close(sentry->store);
    if (sentry->catcher)
        catcher_close(sentry->catcher);
    bulletin_close(sentry->bulletin);
}

void sentry_destroy(struct sentry *sentry)
{
    lookout_destroy(sentry->lookout);
    catcher_destroy(sentry->catcher);
    event_store_destroy(sentry->store);
    shelf_destroy(sentry->shelf);
    bulletin_destroy(sentry->bulletin);
    triggers_destroy(sentry->triggers);
    g_free(sentry->hardware);
    g_free(sentry->id);
}

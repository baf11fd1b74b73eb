#include "features/events/feature.h"

#include <math.h>

#include "features/events/internal.h"

extern const struct embedded_file events_files[];

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "events", route_events, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "iq", route_iq, FOR_TICKET_HOLDERS, NULL},
    {"GET", ROUTE_RECEIVER "captures/KEY", route_capture, FOR_TICKET_HOLDERS, NULL},
    {0},
};

static struct mqtt_options mqtt_options_of(const struct settings *settings)
{
    const struct mqtt_settings *mqtt = &settings->mqtt;
    return (struct mqtt_options){.broker = mqtt->broker,
                                 .topic = mqtt->topic,
                                 .username = mqtt->username,
                                 .password_file = mqtt->password_file,
                                 .ca_file = mqtt->ca_file,
                                 .certificate = mqtt->certificate,
                                 .key = mqtt->key,
                                 .instance = settings->state_dir};
}

static bool watch_check(const struct settings *settings, struct error *err)
{
    if (!settings->mqtt.broker)
        return true;
    struct mqtt_options options = mqtt_options_of(settings);
    struct mqtt_broker *broker = mqtt_broker_create(&options, err);
    bool is_sound = broker != NULL;
    mqtt_broker_destroy(broker);
    return is_sound;
}

static bool watch_open(struct app *app, void **self, struct error *err)
{
    const struct settings *settings = receiver_list_settings(app->receivers);
    struct watch *watch = *self =
        g_malloc0(sizeof *watch + settings->receiver_count * sizeof(struct event_pipeline));
    struct mqtt_options options = mqtt_options_of(settings);
    watch->publisher = options.broker ? publisher_start(&options, err) : NULL;
    bool ok = !options.broker || watch->publisher;
    for (; ok && watch->count < settings->receiver_count; watch->count++)
        ok = event_pipeline_open(&watch->pipelines[watch->count], app, watch->count,
                                 watch->publisher, err);
    return ok;
}

static void watch_close(void *self)
{
    struct watch *watch = self;
    for (size_t i = 0; i < watch->count; i++)
        event_pipeline_close(&watch->pipelines[i]);
    g_clear_pointer(&watch->publisher, publisher_finish);
}

static void watch_destroy(void *self)
{
    struct watch *watch = self;
    for (size_t i = 0; i < watch->count; i++)
        event_pipeline_destroy(&watch->pipelines[i]);
    g_free(watch);
}

static double watch_stuck_s(void *self)
{
    struct watch *watch = self;
    double longest_s = 0;
    for (size_t i = 0; i < watch->count; i++)
        if (watch->pipelines[i].detector_worker)
            longest_s = fmax(
                longest_s, detector_worker_get_status(watch->pipelines[i].detector_worker).stuck_s);
    return longest_s;
}

const struct feature events_feature = {.routes = routes,
                                       .description = events_files,
                                       .check = watch_check,
                                       .open = watch_open,
                                       .close = watch_close,
                                       .destroy = watch_destroy,
                                       .describe = watch_describe,
                                       .add_metrics = watch_add_metrics,
                                       .stuck_s = watch_stuck_s};

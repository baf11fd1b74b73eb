#include "features/audio/feature.h"

#include "features/audio/listener_list.h"
#include "features/audio/routes.h"

extern const struct embedded_file audio_files[];

static const struct metric listeners = {"audio_listeners", "Audio streams that are open."};
static const struct metric blocks_dropped = {
    "audio_blocks_dropped_total", "Blocks of sound, 40 ms each, that a slow listener missed."};
static const struct metric samples_dropped = {
    "audio_samples_dropped_total", "IQ samples that demodulation skipped because it fell behind."};

static bool open_listener_list(struct app *app, void **self, struct error *err G_GNUC_UNUSED)
{
    *self = listener_list_create(app);
    return true;
}

static void close_listener_list(void *self)
{
    listener_list_close(self);
}

static void destroy_listener_list(void *self)
{
    listener_list_destroy(self);
}

static void describe(void *self, bool is_owner G_GNUC_UNUSED, cJSON *status)
{
    const struct settings *settings = listener_list_settings(self);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct listener_list_counts counts = listener_list_get_counts(self, i);
        cJSON *audio = cJSON_AddObjectToObject(
            feature_receiver_status(status, settings->receivers[i].id), "audio");
        cJSON_AddNumberToObject(audio, "listeners", counts.listeners);
        cJSON_AddNumberToObject(audio, "blocks_dropped", (double)counts.blocks_dropped);
        cJSON_AddNumberToObject(audio, "samples_dropped", (double)counts.samples_dropped);
    }
}

static void add_metrics(void *self, struct prometheus *out)
{
    const struct settings *settings = listener_list_settings(self);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct listener_list_counts counts = listener_list_get_counts(self, i);
        const char *const labels[] = {"receiver", settings->receivers[i].id, NULL};
        prometheus_add(out, &listeners, labels, counts.listeners);
        prometheus_add(out, &blocks_dropped, labels, (double)counts.blocks_dropped);
        prometheus_add(out, &samples_dropped, labels, (double)counts.samples_dropped);
    }
}

static double stuck_s(void *self)
{
    return listener_list_stuck_s(self);
}

static void dismiss(void *self, const char *reason)
{
    listener_list_dismiss(self, reason);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "audio", route_audio, FOR_PLAYERS, &audio_socket},
    {0},
};

const struct feature audio_feature = {.routes = routes,
                                      .description = audio_files,
                                      .open = open_listener_list,
                                      .close = close_listener_list,
                                      .destroy = destroy_listener_list,
                                      .describe = describe,
                                      .add_metrics = add_metrics,
                                      .stuck_s = stuck_s,
                                      .dismiss = dismiss};

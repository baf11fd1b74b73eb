/* The small routes that describe the daemon and its receivers. */
#include "app/describe.h"
#include "app/feature.h"
#include "app/route.h"
#include "base/clock.h"
#include "features/measure/spectrum_query.h"
#include "http/reply.h"

static cJSON *active_fft_sizes(const struct hub *hub, const struct receiver_status *status)
{
    cJSON *sizes = cJSON_CreateArray();
    for (enum lane lane = LANE_MAIN; lane <= LANE_ZOOM_FINEST; lane++)
        if (status->is_lane_active[lane])
            cJSON_AddItemToArray(
                sizes,
                cJSON_CreateNumber(recipe_for_lane(hub_recipe(hub), lane).analysis.fft_size));
    return sizes;
}

static cJSON *receiver_json(const struct call *call, const struct hub *hub)
{
    struct receiver_status status;
    receiver_get_status(hub_receiver(hub), &status);
    cJSON *json = describe_state(&status, call->is_owner);
    cJSON_AddBoolToObject(json, "synthetic", status.source.is_synthetic);
    cJSON_AddNumberToObject(json, "samples_in", (double)status.samples_in);
    cJSON_AddNumberToObject(json, "samples_processed", (double)status.samples_processed);
    cJSON_AddNumberToObject(json, "zoom_samples_dropped", (double)status.zoom_samples_dropped);
    cJSON_AddNumberToObject(json, "frames", (double)status.frames);
    cJSON_AddNumberToObject(json, "frames_skipped",
                            (double)audience_frames_skipped(call->services->audience, hub));
    cJSON_AddItemToObject(json, "fft_sizes", active_fft_sizes(hub, &status));
    cJSON_AddBoolToObject(json, "persistence", status.is_lane_active[LANE_PERSISTENCE]);
    return json;
}

bool route_status(const struct call *call, struct error *err G_GNUC_UNUSED)
{
    const struct services *services = call->services;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "version", SPECTRUMD_VERSION);
    cJSON_AddNumberToObject(json, "uptime_s", clock_monotonic_s() - services->started_s);
    cJSON_AddNumberToObject(json, "viewers", audience_size(services->audience));

    cJSON *opencl = cJSON_AddObjectToObject(json, "opencl");
    cJSON_AddStringToObject(opencl, "device", compute_name(station_compute(services->station)));
    cJSON_AddStringToObject(opencl, "type", compute_type(station_compute(services->station)));

    cJSON *receivers = cJSON_AddObjectToObject(json, "receivers");
    const struct settings *settings = station_settings(services->station);
    for (size_t i = 0; i < settings->receiver_count; i++)
        cJSON_AddItemToObject(receivers, settings->receivers[i].id,
                              receiver_json(call, station_hub(services->station, i)));
    features_describe(services, call->is_owner, json);
    reply_json(call->request, 200, json);
    return true;
}

bool route_access(const struct call *call, struct error *err G_GNUC_UNUSED)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddBoolToObject(json, "owner", call->is_owner);
    cJSON_AddNumberToObject(json, "max_integration_s", question_max_seconds(call));
    reply_json(call->request, 200, json);
    return true;
}

bool route_capabilities(const struct call *call, struct error *err G_GNUC_UNUSED)
{
    reply_json(call->request, 200, describe_capabilities(call->hub));
    return true;
}

/* A browser is never told why a handshake failed, so the page asks here. */
bool route_stream_without_upgrade(const struct call *call, struct error *err)
{
    if (!audience_has_room(call->services->audience, &call->client, err))
        return false;
    static const char *const headers[] = {"Upgrade", "websocket", NULL};
    net_respond_error(call->request, 426, "upgrade_required",
                      "this route is a WebSocket; a proxy must pass the Upgrade header on",
                      headers);
    return true;
}

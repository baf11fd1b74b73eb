/* The small routes that describe the daemon and its receivers. */
#include "app/describe.h"
#include "app/feature.h"
#include "app/route.h"
#include "base/clock.h"
#include "features/measure/spectrum_query.h"
#include "http/reply.h"

static cJSON *active_fft_sizes(const struct dispatcher *dispatcher,
                               const struct receiver_status *status)
{
    cJSON *sizes = cJSON_CreateArray();
    for (enum fft_stream fft_stream = FFT_STREAM_MAIN; fft_stream <= FFT_STREAM_ZOOM_FINEST;
         fft_stream++)
        if (status->is_stream_active[fft_stream])
            cJSON_AddItemToArray(
                sizes, cJSON_CreateNumber(
                           spectrum_params_for_stream(dispatcher_params(dispatcher), fft_stream)
                               .analysis.fft_size));
    return sizes;
}

static cJSON *receiver_json(const struct request_context *ctx, const struct dispatcher *dispatcher)
{
    struct receiver_status status;
    receiver_get_status(dispatcher_receiver(dispatcher), &status);
    cJSON *json = describe_state(&status, ctx->is_owner);
    cJSON_AddBoolToObject(json, "synthetic", status.source.is_synthetic);
    cJSON_AddNumberToObject(json, "samples_in", (double)status.samples_in);
    cJSON_AddNumberToObject(json, "samples_processed", (double)status.samples_processed);
    cJSON_AddNumberToObject(json, "zoom_samples_dropped", (double)status.zoom_samples_dropped);
    cJSON_AddNumberToObject(json, "frames", (double)status.frames);
    cJSON_AddNumberToObject(json, "frames_skipped",
                            (double)viewer_list_frames_skipped(ctx->app->viewer_list, dispatcher));
    cJSON_AddItemToObject(json, "fft_sizes", active_fft_sizes(dispatcher, &status));
    cJSON_AddBoolToObject(json, "persistence", status.is_stream_active[FFT_STREAM_PERSISTENCE]);
    return json;
}

bool route_status(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    const struct app *app = ctx->app;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "version", SPECTRUMD_VERSION);
    cJSON_AddNumberToObject(json, "uptime_s", clock_monotonic_s() - app->started_s);
    cJSON_AddNumberToObject(json, "viewers", viewer_list_size(app->viewer_list));

    cJSON *opencl = cJSON_AddObjectToObject(json, "opencl");
    cJSON_AddStringToObject(opencl, "device", opencl_name(receiver_list_opencl(app->receivers)));
    cJSON_AddStringToObject(opencl, "type", opencl_type(receiver_list_opencl(app->receivers)));

    cJSON *receivers = cJSON_AddObjectToObject(json, "receivers");
    const struct settings *settings = receiver_list_settings(app->receivers);
    for (size_t i = 0; i < settings->receiver_count; i++)
        cJSON_AddItemToObject(receivers, settings->receivers[i].id,
                              receiver_json(ctx, receiver_list_dispatcher(app->receivers, i)));
    features_describe(app, ctx->is_owner, json);
    reply_json(ctx->request, 200, json);
    return true;
}

bool route_access(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddBoolToObject(json, "owner", ctx->is_owner);
    cJSON_AddNumberToObject(json, "max_integration_s", question_max_seconds(ctx));
    reply_json(ctx->request, 200, json);
    return true;
}

bool route_capabilities(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    reply_json(ctx->request, 200, describe_capabilities(ctx->dispatcher));
    return true;
}

/* A browser is never told why a handshake failed, so the page asks here. */
bool route_stream_without_upgrade(const struct request_context *ctx, struct error *err)
{
    if (!viewer_list_has_room(ctx->app->viewer_list, &ctx->client, err))
        return false;
    static const char *const headers[] = {"Upgrade", "websocket", NULL};
    http_respond_error(ctx->request, 426, "upgrade_required",
                       "this route is a WebSocket; a proxy must pass the Upgrade header on",
                       headers);
    return true;
}

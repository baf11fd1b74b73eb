/* The small routes that describe the daemon and its receivers. */
#include "app/describe.h"
#include "app/feature.h"
#include "app/routes.h"
#include "base/clock.h"
#include "http/reply.h"

static cJSON *active_fft_sizes(const struct dispatcher *dispatcher,
                               const struct receiver_status *status)
{
    cJSON *sizes = cJSON_CreateArray();
    for (enum fft_stream stream = FFT_STREAM_MAIN; stream <= FFT_STREAM_ZOOM_FINEST; stream++)
        if (status->is_stream_active[stream])
            cJSON_AddItemToArray(
                sizes,
                cJSON_CreateNumber(spectrum_params_for_stream(dispatcher_params(dispatcher), stream)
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
    cJSON_AddItemToObject(json, "fft_sizes", active_fft_sizes(dispatcher, &status));
    cJSON_AddBoolToObject(json, "persistence", status.is_stream_active[FFT_STREAM_PERSISTENCE]);
    features_describe(ctx->app, dispatcher, ctx->is_owner, json);
    return json;
}

bool route_status(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    const struct app *app = ctx->app;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "version", SPECTRUMD_VERSION);
    cJSON_AddNumberToObject(json, "uptime_s", clock_monotonic_s() - app->started_s);
    cJSON_AddItemToObject(json, "restart_needed",
                          ctx->is_owner
                              ? cJSON_Duplicate(settings_restart_needed(app->config), true)
                              : cJSON_CreateNull());
    describe_error(json, "reload_error", ctx->is_owner ? &app->reload_error : &(struct error){0},
                   NULL);

    cJSON *opencl = cJSON_AddObjectToObject(json, "opencl");
    cJSON_AddStringToObject(opencl, "device", opencl_name(app_opencl(app)));
    cJSON_AddStringToObject(opencl, "type", opencl_type(app_opencl(app)));

    cJSON *receivers = cJSON_AddObjectToObject(json, "receivers");
    const struct settings *settings = app_settings(app);
    for (size_t i = 0; i < settings->receiver_count; i++)
        cJSON_AddItemToObject(receivers, settings->receivers[i].id,
                              receiver_json(ctx, app->dispatchers->pdata[i]));
    features_describe(app, NULL, ctx->is_owner, json);
    reply_json(ctx->request, 200, json);
    return true;
}

bool route_access(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddBoolToObject(json, "owner", ctx->is_owner);
    for (const struct feature *const *feature = ctx->app->features; *feature; feature++)
        if ((*feature)->describe_access)
            (*feature)->describe_access(ctx, json);
    reply_json(ctx->request, 200, json);
    return true;
}

bool route_capabilities(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    reply_json(ctx->request, 200, describe_capabilities(ctx->dispatcher));
    return true;
}

/* /healthz, and /metrics in Prometheus's text format. */
#include "app/feature.h"
#include "app/routes.h"
#include "base/clock.h"
#include "http/reply.h"

const struct metric app_metrics[] = {
    {"build_info", "The version and the OpenCL device, as labels.", {"version", "device"}},
    {"uptime_seconds", .help = "Time since the daemon started."},
    {0},
};

const struct metric receiver_metrics[] = {
    {"receiver_up", .help = "1 while samples flow."},
    {"receiver_state", "1 for the state that the receiver is in.", {"state"}},
    {"frequency_hertz", .help = "Tuned frequency."},
    {"sample_rate_hertz", .help = "Sample rate."},
    {"gain_db", .help = "Tuner gain in use; absent under AGC."},
    {"headroom_db", .help = "From the latest peak to full scale."},
    {"samples_in_total", .help = "Samples that the source gave."},
    {"samples_processed_total", .help = "Samples that went to the FFT."},
    {"samples_dropped_total", .help = "Samples lost at the source or to an overrun."},
    {"frames_total", .help = "Frames at the receiver's own FFT size."},
    {"frames_clipped_total", .help = "Frames in which the input clipped."},
    {"frames_merged_total", .help = "Frames merged into longer ones because the server was busy."},
    {"sweeps_total", .help = "Sweeps completed under the present settings."},
    {"sweep_revisit_seconds", .help = "How long the last sweep took."},
    {0},
};

static void add_receiver(struct prometheus *out, struct receiver *receiver)
{
    struct receiver_settings settings = receiver_in_force(receiver);
    struct receiver_status status;
    receiver_get_status(receiver, &status);

    prometheus_select(out, receiver_metrics, settings.id);
    prometheus_add(out, "receiver_up", status.source.state == SOURCE_RUNNING);
    for (enum source_state state = SOURCE_STARTING; state <= SOURCE_ENDED; state++)
        prometheus_add_labelled(out, "receiver_state", status.source.state == state,
                                source_state_names[state], NULL);
    prometheus_add(out, "frequency_hertz", settings.frequency_hz);
    prometheus_add(out, "sample_rate_hertz", settings.sample_rate_hz);
    if (!isnan(status.source.levels.gain_db))
        prometheus_add(out, "gain_db", status.source.levels.gain_db);
    if (!isnan(status.source.levels.headroom_db))
        prometheus_add(out, "headroom_db", status.source.levels.headroom_db);
    prometheus_add(out, "samples_in_total", status.samples_in);
    prometheus_add(out, "samples_processed_total", status.samples_processed);
    prometheus_add(out, "samples_dropped_total", status.samples_dropped);
    prometheus_add(out, "frames_total", status.frames);
    prometheus_add(out, "frames_clipped_total", status.frames_clipped);
    prometheus_add(out, "frames_merged_total", status.frames_merged);
    if (status.params.is_sweeping)
        prometheus_add(out, "sweeps_total", status.sweep.sweeps);
    if (status.params.is_sweeping && status.sweep.sweeps > 0)
        prometheus_add(out, "sweep_revisit_seconds", status.sweep.revisit_s);
}

bool route_metrics(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    const struct app *app = ctx->app;
    struct prometheus *out = prometheus_create();
    prometheus_select(out, app_metrics, NULL);
    prometheus_add_labelled(out, "build_info", 1, SPECTRUMD_VERSION, opencl_name(app_opencl(app)));
    prometheus_add(out, "uptime_seconds", clock_monotonic_s() - app->started_s);
    features_add_metrics(app, NULL, out);
    for (size_t i = 0; i < app_settings(app)->receiver_count; i++) {
        const struct dispatcher *dispatcher = app->dispatchers->pdata[i];
        if (!receiver_is_archive(dispatcher_receiver(dispatcher)))
            add_receiver(out, dispatcher_receiver(dispatcher));
        features_add_metrics(app, dispatcher, out);
    }
    http_respond(ctx->request, &(struct http_reply){200, "text/plain; version=0.0.4; charset=utf-8",
                                                    prometheus_finish(out), NULL});
    return true;
}

bool route_health(const struct request_context *ctx, struct error *err)
{
    const struct settings *settings = app_settings(ctx->app);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct dispatcher *dispatcher = ctx->app->dispatchers->pdata[i];
        enum source_state state = dispatcher_status(dispatcher)->source.state;
        /* A site that is away is no fault of this daemon's. */
        if (state == SOURCE_RUNNING || !receiver_has_source(dispatcher_receiver(dispatcher)))
            continue;
        if (settings->is_private && !ctx->is_owner)
            return error_set(err, ERROR_DEVICE, "a receiver is not running");
        return error_set(err, ERROR_DEVICE, "the state of receiver %s is %s",
                         settings->receivers[i].id, source_state_names[state]);
    }
    reply_json(ctx->request, 200, cJSON_Parse("{\"status\": \"ok\"}"));
    return true;
}

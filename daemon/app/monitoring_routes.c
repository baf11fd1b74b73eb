/* /healthz, and /metrics in Prometheus's text format. */
#include "app/feature.h"
#include "base/clock.h"
#include "base/level.h"
#include "features/measure/band_meters.h"
#include "http/reply.h"

enum metric_index {
    BUILD_INFO,
    UPTIME,
    VIEWERS,
    UP,
    STATE,
    FREQUENCY,
    SAMPLE_RATE,
    SAMPLES_IN,
    SAMPLES_PROCESSED,
    SAMPLES_DROPPED,
    FRAMES,
    FRAMES_CLIPPED,
    FRAMES_SKIPPED,
    SWEEPS,
    SWEEP_REVISIT,
    BAND_MEASURED,
    BAND_POWER,
    BAND_MAX_POWER,
    BAND_POWER_DBM,
    METRIC_COUNT,
};

static const struct metric metrics[METRIC_COUNT] = {
    [BUILD_INFO] = {"build_info", "The version and the OpenCL device, as labels."},
    [UPTIME] = {"uptime_seconds", "Time since the daemon started."},
    [VIEWERS] = {"viewers", "Open streams."},
    [UP] = {"receiver_up", "1 while samples flow."},
    [STATE] = {"receiver_state", "1 for the state that the receiver is in."},
    [FREQUENCY] = {"frequency_hertz", "Tuned frequency."},
    [SAMPLE_RATE] = {"sample_rate_hertz", "Sample rate."},
    [SAMPLES_IN] = {"samples_in_total", "Samples that the source gave."},
    [SAMPLES_PROCESSED] = {"samples_processed_total", "Samples that went to the FFT."},
    [SAMPLES_DROPPED] = {"samples_dropped_total", "Samples lost at the source or to an overrun."},
    [FRAMES] = {"frames_total", "Frames at the receiver's own FFT size."},
    [FRAMES_CLIPPED] = {"frames_clipped_total", "Frames in which the input clipped."},
    [FRAMES_SKIPPED] = {"frames_skipped_total", "Frames that slow viewers missed."},
    [SWEEPS] = {"sweeps_total", "Sweeps completed under the present settings."},
    [SWEEP_REVISIT] = {"sweep_revisit_seconds", "How long the last sweep took."},
    [BAND_MEASURED] = {"band_measured", "1 while the receiver sees the whole band."},
    [BAND_POWER] = {"band_power_dbfs", "Channel power, averaged over the last 10 s."},
    [BAND_MAX_POWER] = {"band_max_power_dbfs",
                        "Highest channel power of a frame in the last 60 s."},
    [BAND_POWER_DBM] = {"band_power_dbm", "Channel power over the last 10 s, where calibrated."},
};

static void add(struct prometheus *out, enum metric_index metric, const char *const *labels,
                double value)
{
    prometheus_add(out, &metrics[metric], labels, value);
}

static void add_band(struct prometheus *out, const struct receiver_settings *receiver,
                     const struct named_meter *band)
{
    const char *const labels[] = {"receiver", receiver->id, "band", band->name, NULL};
    struct band_reading reading;
    bool is_measured = band_meter_read(&band->meter, clock_monotonic_s(), &reading);
    add(out, BAND_MEASURED, labels, is_measured);
    if (!is_measured)
        return;
    add(out, BAND_POWER, labels, level_dbfs(reading.mean_power));
    add(out, BAND_MAX_POWER, labels, level_dbfs(reading.max_power));
    if (!isnan(receiver->calibration_db))
        add(out, BAND_POWER_DBM, labels, level_dbfs(reading.mean_power) + receiver->calibration_db);
}

static void add_receiver(struct prometheus *out, const struct app *app, size_t index)
{
    const struct dispatcher *dispatcher = receiver_list_dispatcher(app->receivers, index);
    struct receiver_settings receiver = receiver_in_force(dispatcher_receiver(dispatcher));
    struct receiver_status status;
    receiver_get_status(dispatcher_receiver(dispatcher), &status);

    const char *const labels[] = {"receiver", receiver.id, NULL};
    add(out, UP, labels, status.source.state == SOURCE_RUNNING);
    for (enum source_state state = SOURCE_STARTING; state <= SOURCE_ENDED; state++)
        add(out, STATE,
            (const char *const[]){"receiver", receiver.id, "state", source_state_names[state],
                                  NULL},
            status.source.state == state);
    add(out, FREQUENCY, labels, receiver.frequency_hz);
    add(out, SAMPLE_RATE, labels, receiver.sample_rate_hz);
    add(out, SAMPLES_IN, labels, (double)status.samples_in);
    add(out, SAMPLES_PROCESSED, labels, (double)status.samples_processed);
    add(out, SAMPLES_DROPPED, labels, (double)status.samples_dropped);
    add(out, FRAMES, labels, (double)status.frames);
    add(out, FRAMES_CLIPPED, labels, (double)status.frames_clipped);
    add(out, FRAMES_SKIPPED, labels,
        (double)viewer_list_frames_skipped(app->viewer_list, dispatcher));

    if (dispatcher_params(dispatcher)->is_sweeping) {
        add(out, SWEEPS, labels, (double)status.sweep.sweeps);
        if (status.sweep.sweeps > 0)
            add(out, SWEEP_REVISIT, labels, status.sweep.revisit_s);
    }

    const GPtrArray *bands = band_meters_of(app->band_meters, index);
    for (guint i = 0; i < bands->len; i++)
        add_band(out, &receiver, bands->pdata[i]);
}

bool route_metrics(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    const struct app *app = ctx->app;
    const char *device = opencl_name(receiver_list_opencl(app->receivers));
    struct prometheus *out = prometheus_create();
    add(out, BUILD_INFO,
        (const char *const[]){"version", SPECTRUMD_VERSION, "device", device, NULL}, 1);
    add(out, UPTIME, NULL, clock_monotonic_s() - app->started_s);
    add(out, VIEWERS, NULL, viewer_list_size(app->viewer_list));
    for (size_t i = 0; i < receiver_list_settings(app->receivers)->receiver_count; i++)
        if (!receiver_is_archive(dispatcher_receiver(receiver_list_dispatcher(app->receivers, i))))
            add_receiver(out, app, i);
    features_add_metrics(app, out);
    http_respond(ctx->request, &(struct http_reply){200, "text/plain; version=0.0.4; charset=utf-8",
                                                    prometheus_finish(out), NULL});
    return true;
}

bool route_health(const struct request_context *ctx, struct error *err)
{
    const struct receiver_list *receivers = ctx->app->receivers;
    const struct settings *settings = receiver_list_settings(receivers);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        enum source_state state =
            dispatcher_status(receiver_list_dispatcher(receivers, i))->source.state;
        if (state == SOURCE_RUNNING || state == SOURCE_ARCHIVE)
            continue;
        if (settings->is_private && !ctx->is_owner)
            return error_set(err, ERROR_DEVICE, "a receiver is not running");
        return error_set(err, ERROR_DEVICE, "the state of receiver %s is %s",
                         settings->receivers[i].id, source_state_names[state]);
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "status", "ok");
    reply_json(ctx->request, 200, json);
    return true;
}

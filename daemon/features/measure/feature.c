/* Measurements: spectra, channel power and peaks on request, integrations, metered bands, and
 * the calibration of ppm. */
#include "app/feature.h"
#include "features/measure/calibration.h"
#include "features/measure/measure.h"

extern const struct embedded_file measure_files[];

/* clang-format off */
static const struct setting rows[] = {
    {DAEMON_SETTING(measure_settings, max_anonymous_integration_s), SETTING_SECONDS, "60",
     .max = 86400, .unit = "s",
     .help = "Longest integration without the token"},
    {DAEMON_SETTING(measure_settings, measurements_quota_mb), SETTING_NUMBER, "500",
     .min = 1, .max = 1e7, .unit = "MB",
     .help = "Disk space for each receiver's integrations and references"},
    {DAEMON_SETTING(measure_settings, bands), SETTING_LIST, "[]", .read_list = band_metrics_read,
     .change = SETTING_BY_API,
     .help = "Up to 256 named bands whose power /metrics reports"},
    {0},
};
/* clang-format on */

const struct setting_group measure_setting_group = {"Measurements", rows,
                                                    sizeof(struct measure_settings)};

static bool open_measure(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                         struct error *err G_GNUC_UNUSED)
{
    *(struct measure *)state =
        (struct measure){{limiter_create(), limiter_create()}, job_queue_create(app->loop)};
    return true;
}

static void close_measure(void *state)
{
    job_queue_close(((struct measure *)state)->replies);
}

static void destroy_measure(void *state)
{
    struct measure *measure = state;
    job_queue_destroy(measure->replies);
    for (enum measure_use use = 0; use < MEASURE_USES; use++)
        limiter_destroy(measure->limiters[use]);
}

static int64_t quota_bytes(const struct measure_receiver *receiver)
{
    const struct measure_settings *settings = receiver_settings_of(
        dispatcher_settings(receiver->bands.dispatcher), &measure_setting_group);
    return (int64_t)(settings->measurements_quota_mb * 1e6);
}

static bool open_receiver(void *state, struct app *app, struct dispatcher *dispatcher,
                          struct error *err)
{
    struct measure_receiver *receiver = state;
    receiver->bands.dispatcher = dispatcher;
    band_metrics_update(&receiver->bands);
    receiver->calibration = calibration_create(app, dispatcher);
    return integration_list_open(&receiver->integrations, dispatcher, quota_bytes(receiver), err);
}

static void close_receiver(void *state)
{
    integration_list_close(&((struct measure_receiver *)state)->integrations);
}

static void destroy_receiver(void *state)
{
    struct measure_receiver *receiver = state;
    calibration_destroy(receiver->calibration);
    integration_list_destroy(&receiver->integrations);
    band_metrics_clear(&receiver->bands);
}

static void on_frame(void *state, struct frame *frame)
{
    band_metrics_add_frame(&((struct measure_receiver *)state)->bands, frame);
}

static void on_change(void *state, unsigned changes)
{
    struct measure_receiver *receiver = state;
    if (changes & CHANGE_SETTINGS)
        band_metrics_update(&receiver->bands);
    if (changes & (CHANGE_SETTINGS | CHANGE_TICK))
        integration_list_tick(&receiver->integrations, quota_bytes(receiver));
}

static void add_metrics(void *state, struct prometheus *out)
{
    band_metrics_report(&((struct measure_receiver *)state)->bands, out);
}

static void describe_access(const struct request_context *ctx, cJSON *access)
{
    cJSON_AddNumberToObject(access, "max_integration_s", spectrum_query_max_seconds(ctx));
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "spectrum", route_spectrum, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "measure", route_measure, FOR_READERS, NULL},
    {"POST", ROUTE_RECEIVER "calibrate", route_calibrate, FOR_OWNER, NULL},
    {"GET", ROUTE_RECEIVER "integrations", route_list_integrations, FOR_OWNER, NULL},
    {"PATCH", ROUTE_RECEIVER "integrations/KEY", route_patch_integration, FOR_READERS, NULL},
    {"POST", ROUTE_RECEIVER "integrations", route_start_integration, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "integrations/KEY", route_get_integration, FOR_READERS, NULL},
    {"DELETE", ROUTE_RECEIVER "integrations/KEY", route_delete_integration, FOR_READERS, NULL},
    {0},
};

const struct feature measure_feature = {
    .settings = &measure_setting_group,
    .routes = routes,
    .openapi = measure_files,
    .describe_access = describe_access,
    .daemon = {sizeof(struct measure), .open = open_measure, .close = close_measure,
               .destroy = destroy_measure},
    .receiver = {sizeof(struct measure_receiver), .open = open_receiver, .close = close_receiver,
                 .destroy = destroy_receiver, .on_frame = on_frame, .on_change = on_change,
                 .metrics = band_metric_rows, .add_metrics = add_metrics},
};

/* Measurements: spectra, channel power and peaks on request, integrations, and metered bands. */
#include "app/feature.h"
#include "features/measure/band_metrics.h"
#include "features/measure/measure.h"

extern const struct embedded_file measure_files[];

/* clang-format off */
static const struct setting rows[] = {
    {DAEMON_SETTING(measure_settings, max_anonymous_integration_s), SETTING_SECONDS, "60",
     .max = 86400, .unit = "s",
     .help = "Longest integration without the token"},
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
    *(struct measure *)state = (struct measure){{limiter_create(), limiter_create()},
                                                job_queue_create(app->loop),
                                                integration_list_create()};
    return true;
}

static void close_measure(void *state)
{
    job_queue_close(((struct measure *)state)->replies);
}

static void destroy_measure(void *state)
{
    struct measure *measure = state;
    g_hash_table_unref(measure->integrations);
    job_queue_destroy(measure->replies);
    for (enum measure_use use = 0; use < MEASURE_USES; use++)
        limiter_destroy(measure->limiters[use]);
}

static void describe_access(const struct request_context *ctx, cJSON *access)
{
    cJSON_AddNumberToObject(access, "max_integration_s", spectrum_query_max_seconds(ctx));
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "spectrum", route_spectrum, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "measure", route_measure, FOR_READERS, NULL},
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
    .receiver = {sizeof(struct band_metrics), .open = band_metrics_open,
                 .destroy = band_metrics_destroy, .on_frame = band_metrics_on_frame,
                 .on_change = band_metrics_on_change, .metrics = band_metric_rows,
                 .add_metrics = band_metrics_add},
};

/* IQ captures: saves stretches of the ring on request, and serves those and the ring itself. */
#include "app/describe.h"
#include "features/capture/capture.h"

extern const struct embedded_file capture_files[];

struct capture_settings {
    double captures_quota_mb;
};

/* clang-format off */
static const struct setting rows[] = {
    {RECEIVER_SETTING(capture_settings, captures_quota_mb), SETTING_NUMBER, "1000",
     .min = 1, .max = 1e7, .unit = "MB",
     .help = "Disk space for the samples that rules capture"},
    {0},
};
/* clang-format on */

static const struct setting_group group = {"IQ captures", rows, sizeof(struct capture_settings)};

static bool open_downloads(void *state, struct app *app G_GNUC_UNUSED,
                           struct dispatcher *dispatcher G_GNUC_UNUSED,
                           struct error *err G_GNUC_UNUSED)
{
    *(struct downloads *)state = (struct downloads){limiter_create(), limiter_create()};
    return true;
}

static void destroy_downloads(void *state)
{
    struct downloads *downloads = state;
    limiter_destroy(downloads->of_ring);
    limiter_destroy(downloads->of_captures);
}

static double quota_bytes(const struct dispatcher *dispatcher)
{
    const struct capture_settings *settings =
        receiver_settings_of(dispatcher_settings(dispatcher), &group);
    return dispatcher_quota_bytes(dispatcher, settings->captures_quota_mb);
}

static void on_change(void *state, unsigned changes)
{
    struct captures *captures = state;
    if (!(changes & CHANGE_SETTINGS))
        return;
    capture_dir_set_quota(captures->dir, quota_bytes(captures->dispatcher));
    capture_worker_refresh(captures->worker, dispatcher_status(captures->dispatcher)->source.name);
}

static bool open_captures(void *state, struct app *app, struct dispatcher *dispatcher,
                          struct error *err)
{
    struct captures *captures = state;
    g_autofree char *folder = g_build_filename(dispatcher_folder(dispatcher), "captures", NULL);
    captures->dispatcher = dispatcher;
    captures->dir = capture_dir_open(folder, quota_bytes(dispatcher));
    captures->worker =
        capture_worker_start(dispatcher_id(dispatcher), app_opencl(app),
                             receiver_ring(dispatcher_receiver(dispatcher)), captures->dir, err);
    if (captures->worker)
        on_change(captures, CHANGE_SETTINGS);
    return captures->worker != NULL;
}

static void close_captures(void *state)
{
    capture_worker_close(((struct captures *)state)->worker);
}

static void destroy_captures(void *state)
{
    struct captures *captures = state;
    capture_worker_destroy(captures->worker);
    capture_dir_destroy(captures->dir);
}

static void describe(void *state, bool is_owner G_GNUC_UNUSED, cJSON *status)
{
    const struct captures *captures = state;
    struct capture_worker_status worker = capture_worker_get_status(captures->worker);
    struct capture_dir_status dir = capture_dir_get_status(captures->dir);
    cJSON *json = cJSON_AddObjectToObject(status, "captures");
    cJSON_AddNumberToObject(json, "count", dir.count);
    cJSON_AddNumberToObject(json, "bytes", dir.bytes);
    cJSON_AddNumberToObject(json, "saved", worker.saved);
    cJSON_AddNumberToObject(json, "missed", worker.missed);
    describe_error(json, "error", &worker.error, NULL);

    struct ring_extent extent;
    struct ring *ring = receiver_ring(dispatcher_receiver(captures->dispatcher));
    if (!ring_get_extent(ring, &extent)) {
        cJSON_AddNullToObject(status, "rewind");
        return;
    }
    cJSON *rewind = cJSON_AddObjectToObject(status, "rewind");
    cJSON_AddNumberToObject(rewind, "from", extent.from_s);
    cJSON_AddNumberToObject(rewind, "to", extent.to_s);
    cJSON_AddNumberToObject(rewind, "capacity_s",
                            (double)ring_capacity(ring) / extent.sample_rate_hz);
}

static const struct metric metrics[] = {
    {"captures_saved_total", .help = "Captures written."},
    {"captures_missed_total", .help = "Captures that a rule asked for in vain."},
    {"captures_bytes", .help = "Size of the captures kept."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct captures *captures = state;
    struct capture_worker_status worker = capture_worker_get_status(captures->worker);
    prometheus_add(out, "captures_saved_total", worker.saved);
    prometheus_add(out, "captures_missed_total", worker.missed);
    prometheus_add(out, "captures_bytes", capture_dir_get_status(captures->dir).bytes);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "iq", route_iq, FOR_OWNER_BY_TICKET, NULL},
    {"GET", ROUTE_RECEIVER "captures/KEY", route_capture, FOR_OWNER_BY_TICKET, NULL},
    {0},
};

const struct feature capture_feature = {
    .settings = &group,
    .routes = routes,
    .openapi = capture_files,
    .daemon = {sizeof(struct downloads), .open = open_downloads, .destroy = destroy_downloads},
    .receiver = {sizeof(struct captures), .open = open_captures, .close = close_captures,
                 .destroy = destroy_captures, .on_change = on_change, .describe = describe,
                 .metrics = metrics, .add_metrics = add_metrics},
};

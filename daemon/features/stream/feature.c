/* The stream: live spectra, settings and status over a WebSocket. */
#include "app/feature.h"
#include "base/clock.h"
#include "features/stream/viewer_list.h"
#include "http/query.h"
#include "http/reply.h"

extern const struct embedded_file stream_files[];

struct stream_settings {
    uint32_t max_viewers, max_viewers_per_address;
};

/* clang-format off */
static const struct setting rows[] = {
    {DAEMON_SETTING(stream_settings, max_viewers), SETTING_COUNT, "2000", .min = 1, .max = 100000,
     .help = "Streams open at once"},
    {DAEMON_SETTING(stream_settings, max_viewers_per_address), SETTING_COUNT, "16",
     .min = 1, .max = 100000,
     .help = "Streams from one address; direct loopback is exempt"},
    {0},
};
/* clang-format on */

struct stream {
    struct limiter *viewers;
    double work; /* see broadcast.h */
};

static const struct setting_group settings = {"Viewers", rows, sizeof(struct stream_settings)};

static unsigned max_connections(const struct settings *values)
{
    return ((const struct stream_settings *)settings_of(values, &settings))->max_viewers;
}

static bool open_stream(void *state, struct app *app G_GNUC_UNUSED,
                        struct dispatcher *dispatcher G_GNUC_UNUSED,
                        struct error *err G_GNUC_UNUSED)
{
    ((struct stream *)state)->viewers = limiter_create();
    return true;
}

static void destroy_stream(void *state)
{
    limiter_destroy(((struct stream *)state)->viewers);
}

static void describe_stream(void *state, bool is_owner G_GNUC_UNUSED, cJSON *status)
{
    cJSON_AddNumberToObject(status, "viewers", limiter_count(((struct stream *)state)->viewers));
}

static const struct metric stream_metrics[] = {{"viewers", .help = "Open streams."}, {0}};

static void add_stream_metrics(void *state, struct prometheus *out)
{
    prometheus_add(out, "viewers", limiter_count(((struct stream *)state)->viewers));
}

static bool open_list(void *state, struct app *app, struct dispatcher *dispatcher,
                      struct error *err G_GNUC_UNUSED)
{
    struct stream *stream = feature_state(app, &stream_feature, NULL);
    viewer_list_init(state, app, dispatcher, &stream->work);
    return true;
}

static void describe_list(void *state, bool is_owner G_GNUC_UNUSED, cJSON *status)
{
    const struct viewer_list *list = state;
    cJSON_AddNumberToObject(status, "frames_skipped", broadcasts_skipped(list->broadcasts));
}

static const struct metric list_metrics[] = {
    {"frames_skipped_total", .help = "Frames that slow viewers missed."}, {0}};

static void add_list_metrics(void *state, struct prometheus *out)
{
    const struct viewer_list *list = state;
    if (!receiver_is_archive(dispatcher_receiver(list->dispatcher)))
        prometheus_add(out, "frames_skipped_total", broadcasts_skipped(list->broadcasts));
}

static bool has_room(const struct request_context *ctx, struct error *err)
{
    const struct stream *stream = ctx->daemon_state;
    const struct stream_settings *values = settings_of(app_settings(ctx->app), &settings);
    struct limits limits = {values->max_viewers,
                            .count_per_address = values->max_viewers_per_address};
    unsigned exceeded =
        limiter_check(stream->viewers, &limits, &ctx->client, ctx->request->has_token, 0);
    if (exceeded & LIMIT_COUNT)
        return error_set(err, ERROR_LIMIT, "this server is full: max_viewers is %u", limits.count);
    return !exceeded ||
           error_set(err, ERROR_LIMIT,
                     "too many viewers from your address: max_viewers_per_address is %u",
                     limits.count_per_address);
}

static void *admit(const struct request_context *ctx, struct error *err)
{
    const struct stream *stream = ctx->daemon_state;
    if (!has_room(ctx, err))
        return NULL;
    return viewer_list_admit(ctx->receiver_state, limiter_claim(stream->viewers, &ctx->client,
                                                                ctx->request->has_token, 0));
}

/* A browser is never told why a handshake failed, so the page asks here. */
static bool route_without_upgrade(const struct request_context *ctx, struct error *err)
{
    if (!has_room(ctx, err))
        return false;
    static const char *const headers[] = {"Upgrade", "websocket", NULL};
    http_respond_error(ctx->request, 426, "upgrade_required",
                       "this route is a WebSocket; a proxy must pass the Upgrade header on",
                       headers);
    return true;
}

static bool route_overview(const struct request_context *ctx, struct error *err)
{
    double after = 0, started_s = ctx->app->started_s;
    const struct query_parameter parameters[] = {{"after", QUERY_NUMBER, .value = &after}, {0}};
    if (!query_read(ctx->request, parameters, err))
        return false;
    /* A cursor from before a restart may lie ahead. */
    double after_s = started_s + after > clock_monotonic_s() ? 0 : started_s + after;
    cJSON *json = cJSON_CreateObject(), *receivers = cJSON_AddObjectToObject(json, "receivers");
    for (guint i = 0; i < ctx->app->dispatchers->len; i++) {
        struct dispatcher *dispatcher = ctx->app->dispatchers->pdata[i];
        struct viewer_list *list = feature_state(ctx->app, &stream_feature, dispatcher);
        cJSON_AddItemToObject(receivers, dispatcher_id(dispatcher),
                              thumbnail_describe(&list->thumbnail, dispatcher, after_s));
    }
    cJSON_AddNumberToObject(json, "cursor", clock_monotonic_s() - started_s);
    reply_json(ctx->request, 200, json);
    return true;
}

static const struct socket_route socket_route = {admit, viewer_list_on_open, viewer_list_on_message,
                                                 viewer_list_on_close};

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "stream", route_without_upgrade, FOR_READERS, &socket_route},
    {"GET", ROUTE_API "overview", route_overview, FOR_READERS, NULL},
    {0},
};

const struct feature stream_feature = {
    .settings = &settings,
    .routes = routes,
    .openapi = stream_files,
    .max_connections = max_connections,
    .daemon = {sizeof(struct stream), .open = open_stream, .destroy = destroy_stream,
               .describe = describe_stream, .metrics = stream_metrics,
               .add_metrics = add_stream_metrics},
    .receiver = {sizeof(struct viewer_list), .open = open_list, .close = viewer_list_close,
                 .destroy = viewer_list_clear, .on_change = viewer_list_on_change,
                 .describe = describe_list, .metrics = list_metrics,
                 .add_metrics = add_list_metrics},
};

#include "app/app.h"

#include "app/config_changes.h"
#include "app/describe.h"
#include "app/feature.h"
#include "app/router.h"
#include "app/tickets.h"
#include "base/clock.h"
#include "features/measure/band_meters.h"
#include "features/measure/integration_list.h"
#include "features/measure/request_limits.h"
#include "http/auth_throttle.h"
#include "http/server.h"

enum {
    MAX_BODY_BYTES = 1 << 20 /* room for thousands of bookmarks */
};

static void on_request(void *context, struct http_request *request)
{
    struct app *app = context;
    router_handle_request(app, request);
}

static void *on_upgrade(void *context, struct http_request *request)
{
    struct app *app = context;
    return router_handle_upgrade(app, request);
}

static bool start_listening(struct app *app, const struct settings *settings, struct error *err)
{
    struct http_config config = {.listen = settings->listen,
                                 .max_sockets = settings->max_viewers + settings->max_listeners,
                                 .max_message_bytes = settings->max_message_bytes,
                                 .max_body_bytes = MAX_BODY_BYTES,
                                 .tls_certificate = settings->tls_certificate,
                                 .tls_key = settings->tls_key};
    struct http_handlers handlers = {.on_request = on_request,
                                     .on_upgrade = on_upgrade,
                                     .on_open = router_on_open,
                                     .on_message = router_on_message,
                                     .on_close = router_on_close,
                                     .context = app};
    app->server = http_server_create(app->loop, &config, &handlers, err);
    return app->server != NULL;
}

struct auth *app_create_auth(const struct settings *settings, struct error *err)
{
    const struct auth_config config = {
        settings->state_dir,
        {settings->allowed_hosts.items, settings->allowed_hosts.count},
        {settings->allowed_origins.items, settings->allowed_origins.count},
        {settings->trusted_proxies.items, settings->trusted_proxies.count},
    };
    return auth_create(&config, err);
}

static bool check_tls(const struct settings *settings, struct error *err)
{
    struct tls_identity *identity =
        tls_identity_load(settings->tls_certificate, settings->tls_key, err);
    bool is_sound = identity != NULL;
    tls_identity_free(identity);
    return is_sound;
}

bool app_check_settings(const struct settings *settings, const struct feature *const *features,
                        struct error *err)
{
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct receiver *receiver = receiver_create(&settings->receivers[i], err);
        if (!receiver)
            return error_set(err, err->code, "receivers.%s: %s", settings->receivers[i].id,
                             err->text);
        receiver_destroy(receiver);
    }
    return features_check(features, settings, err) &&
           (!settings->tls_certificate || check_tls(settings, err));
}

bool app_open(uv_loop_t *loop, struct layered_config *stack, const struct feature *const *features,
              struct app **result, struct error *err)
{
    *result = g_new0(struct app, 1);
    struct app *app = *result;
    *app = (struct app){.loop = loop,
                        .started_s = clock_monotonic_s(),
                        .tickets = tickets_create(),
                        .auth_throttle = auth_throttle_create(loop),
                        .budget = budget_create(),
                        .kept_integrations = kept_integrations_create()};
    bool has_receivers = receiver_list_create(loop, stack, &app->receivers, err);
    app->config_changes = config_changes_create(app);
    if (!has_receivers)
        return false;
    app->viewer_list = viewer_list_create(loop, app->receivers);
    app->band_meters = band_meters_create(app->receivers);

    /* Whatever can fail quickly comes before the kernels are built. */
    const struct settings *settings = receiver_list_settings(app->receivers);
    app->auth = app_create_auth(settings, err);
    return app->auth && features_check(features, settings, err) &&
           start_listening(app, settings, err) && receiver_list_open_device(app->receivers, err) &&
           features_open(features, app, err) && receiver_list_start(app->receivers, err);
}

void app_close(struct app *app)
{
    if (app->server)
        http_server_close(app->server);
    auth_throttle_close(app->auth_throttle);
    config_changes_close(app->config_changes);
    receiver_list_close(app->receivers);
    features_close(app);
}

void app_destroy(struct app *app)
{
    http_server_destroy(app->server);
    features_destroy(app);
    kept_integrations_destroy(app->kept_integrations);
    g_clear_pointer(&app->viewer_list, viewer_list_destroy);
    g_clear_pointer(&app->band_meters, band_meters_destroy);
    auth_throttle_destroy(app->auth_throttle);
    tickets_destroy(app->tickets);
    config_changes_destroy(app->config_changes);
    receiver_list_destroy(app->receivers);
    budget_destroy(app->budget);
    g_clear_pointer(&app->auth, auth_destroy);
    g_free(app);
}

const char *app_scheme(const struct app *app)
{
    return http_server_scheme(app->server);
}

const char *app_address(const struct app *app)
{
    return http_server_address(app->server);
}

const char *app_token(const struct app *app)
{
    return auth_token(app->auth);
}

const char *app_device_name(const struct app *app)
{
    return opencl_name(receiver_list_opencl(app->receivers));
}

void app_reload(struct app *app, const struct command_line *line, void (*on_done)(void *context),
                void *context)
{
    config_changes_reload(app->config_changes, line, on_done, context);
}

struct app_health app_get_health(const struct app *app)
{
    const struct settings *settings = receiver_list_settings(app->receivers);
    struct app_health health = {.stuck_s = features_stuck_s(app)};
    g_autoptr(GString) summary = g_string_new(NULL);
    g_string_printf(summary, "%s, %u watching", app_address(app),
                    viewer_list_size(app->viewer_list));
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct dispatcher *dispatcher = receiver_list_dispatcher(app->receivers, i);
        struct receiver_status status;
        receiver_get_status(dispatcher_receiver(dispatcher), &status);
        health.stuck_s = MAX(health.stuck_s, status.stuck_s);
        health.has_lost_device |= status.has_lost_device;
        g_string_append_printf(summary, "; %s ", settings->receivers[i].id);
        describe_in_words(summary, dispatcher, &status);
    }
    health.summary = g_string_free(g_steal_pointer(&summary), false);
    return health;
}

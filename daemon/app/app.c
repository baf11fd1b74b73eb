#include "app/app.h"

#include "app/config_changes.h"
#include "app/describe.h"
#include "app/feature.h"
#include "app/router.h"
#include "app/tickets.h"
#include "base/clock.h"
#include "http/auth_throttle.h"
#include "http/server.h"

enum {
    MAX_BODY_BYTES = 1 << 20 /* room for thousands of bookmarks */
};

static unsigned max_connections(const struct feature *const *features,
                                const struct settings *settings)
{
    unsigned total = 0;
    for (; *features; features++)
        total += (*features)->max_connections ? (*features)->max_connections(settings) : 0;
    return total;
}

static bool check_features(const struct feature *const *features, const struct settings *settings,
                           struct error *err)
{
    for (; *features; features++)
        if ((*features)->check && !(*features)->check(settings, err))
            return false;
    return true;
}

static bool start_listening(struct app *app, const struct settings *settings, struct error *err)
{
    struct http_config config = {.listen = settings->listen,
                                 .max_sockets = max_connections(app->features, settings),
                                 .max_message_bytes = settings->max_message_bytes,
                                 .max_body_bytes = MAX_BODY_BYTES,
                                 .tls_certificate = settings->tls_certificate,
                                 .tls_key = settings->tls_key};
    struct http_handlers handlers = {.on_request = router_on_request,
                                     .on_upgrade = router_on_upgrade,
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
    bool is_valid = identity != NULL;
    tls_identity_free(identity);
    return is_valid;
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
    return check_features(features, settings, err) &&
           (!settings->tls_certificate || check_tls(settings, err));
}

bool app_open(struct app *app, uv_loop_t *loop, struct layered_config *config,
              const struct feature *const *features, struct error *err)
{
    *app = (struct app){.loop = loop,
                        .started_s = clock_monotonic_s(),
                        .auth_throttle = auth_throttle_create(loop),
                        .tickets = tickets_create(),
                        .config_changes = config_changes_create(app),
                        .features = features,
                        .feature_parts = g_ptr_array_new()};
    if (!receiver_list_create(loop, config, &app->receivers, err))
        return false;

    /* Whatever can fail quickly comes before the kernels are built. */
    const struct settings *settings = app_settings(app);
    app->auth = app_create_auth(settings, err);
    return app->auth && check_features(features, settings, err) &&
           start_listening(app, settings, err) && receiver_list_open_device(app->receivers, err) &&
           features_open(app, err) && receiver_list_start(app->receivers, err);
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
    g_ptr_array_unref(app->feature_parts);
    auth_throttle_destroy(app->auth_throttle);
    tickets_destroy(app->tickets);
    config_changes_destroy(app->config_changes);
    receiver_list_destroy(app->receivers);
    auth_destroy(app->auth);
}

const struct settings *app_settings(const struct app *app)
{
    return receiver_list_settings(app->receivers);
}

const struct opencl_context *app_opencl(const struct app *app)
{
    return receiver_list_opencl(app->receivers);
}

struct app_health app_get_health(const struct app *app)
{
    const struct settings *settings = app_settings(app);
    struct app_health health = {.stuck_s = features_stuck_s(app)};
    g_autoptr(GString) summary = g_string_new(NULL);
    g_autoptr(cJSON) overview = cJSON_CreateObject();
    features_describe(app, NULL, false, overview);
    g_string_printf(summary, "%s, %.0f watching", http_server_address(app->server),
                    cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(overview, "viewers")));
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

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

struct api {
    struct services services;
};

static void on_request(void *context, struct net_request *request)
{
    struct api *api = context;
    router_handle_request(&api->services, request);
}

static void *on_upgrade(void *context, struct net_request *request)
{
    struct api *api = context;
    return router_handle_upgrade(&api->services, request);
}

static bool start_listening(struct api *api, const struct settings *settings, struct error *err)
{
    struct net_config config = {.listen = settings->listen,
                                .max_sockets = settings->max_viewers + settings->max_listeners,
                                .max_message_bytes = settings->max_message_bytes,
                                .max_body_bytes = MAX_BODY_BYTES,
                                .tls_certificate = settings->tls_certificate,
                                .tls_key = settings->tls_key};
    struct net_handlers handlers = {.on_request = on_request,
                                    .on_upgrade = on_upgrade,
                                    .on_open = router_on_open,
                                    .on_message = router_on_message,
                                    .on_close = router_on_close,
                                    .context = api};
    api->services.server = net_server_create(api->services.loop, &config, &handlers, err);
    return api->services.server != NULL;
}

static bool check_tls(const struct settings *settings, struct error *err)
{
    struct tls_identity *identity =
        tls_identity_load(settings->tls_certificate, settings->tls_key, err);
    bool is_sound = identity != NULL;
    tls_identity_free(identity);
    return is_sound;
}

bool api_check_settings(const struct settings *settings, const struct feature *const *features,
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

bool api_open(uv_loop_t *loop, struct settings_stack *stack, const struct feature *const *features,
              struct api **api, struct error *err)
{
    *api = g_new0(struct api, 1);
    struct services *services = &(*api)->services;
    *services = (struct services){.loop = loop,
                                  .started_s = clock_monotonic_s(),
                                  .tickets = tickets_create(),
                                  .penalties = penalties_create(loop),
                                  .budget = budget_create(),
                                  .kept_integrations = kept_integrations_create()};
    bool has_receivers = station_create(loop, stack, &services->station, err);
    services->config_changes = config_changes_create(services);
    if (!has_receivers)
        return false;
    services->audience = audience_create(loop, services->station);
    services->band_meters = band_meters_create(services->station);

    /* Whatever can fail quickly comes before the kernels are built. */
    const struct settings *settings = station_settings(services->station);
    services->guard = guard_create(settings, err);
    return services->guard && features_check(features, settings, err) &&
           start_listening(*api, settings, err) && station_open_device(services->station, err) &&
           features_open(features, services, err) && station_start(services->station, err);
}

void api_close(struct api *api)
{
    if (api->services.server)
        net_server_close(api->services.server);
    penalties_close(api->services.penalties);
    config_changes_close(api->services.config_changes);
    station_close(api->services.station);
    features_close(&api->services);
}

void api_destroy(struct api *api)
{
    struct services *services = &api->services;
    net_server_destroy(api->services.server);
    features_destroy(services);
    kept_integrations_destroy(services->kept_integrations);
    g_clear_pointer(&services->audience, audience_destroy);
    g_clear_pointer(&services->band_meters, band_meters_destroy);
    penalties_destroy(services->penalties);
    tickets_destroy(services->tickets);
    config_changes_destroy(services->config_changes);
    station_destroy(services->station);
    budget_destroy(services->budget);
    g_clear_pointer(&api->services.guard, guard_destroy);
    g_free(api);
}

const char *api_scheme(const struct api *api)
{
    return net_server_scheme(api->services.server);
}

const char *api_address(const struct api *api)
{
    return net_server_address(api->services.server);
}

const char *api_token(const struct api *api)
{
    return guard_token(api->services.guard);
}

const char *api_device_name(const struct api *api)
{
    return compute_name(station_compute(api->services.station));
}

void api_reload(struct api *api, const struct command_line *line, void (*on_done)(void *context),
                void *context)
{
    config_changes_reload(api->services.config_changes, line, on_done, context);
}

struct api_health api_get_health(const struct api *api)
{
    const struct settings *settings = station_settings(api->services.station);
    struct api_health health = {.stuck_s = features_stuck_s(&api->services)};
    g_autoptr(GString) summary = g_string_new(NULL);
    g_string_printf(summary, "%s, %u watching", api_address(api),
                    audience_size(api->services.audience));
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct hub *hub = station_hub(api->services.station, i);
        struct receiver_status status;
        receiver_get_status(hub_receiver(hub), &status);
        health.stuck_s = MAX(health.stuck_s, status.stuck_s);
        health.has_lost_device |= status.has_lost_device;
        g_string_append_printf(summary, "; %s ", settings->receivers[i].id);
        describe_in_words(summary, hub, &status);
    }
    health.summary = g_string_free(g_steal_pointer(&summary), false);
    return health;
}

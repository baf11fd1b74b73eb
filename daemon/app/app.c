#include "app/app.h"

#include <unistd.h>

#include "app/config_changes.h"
#include "app/feature.h"
#include "app/routes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "http/auth_throttle.h"
#include "http/server.h"
#include "settings/folders.h"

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
    struct http_handlers handlers = {router_on_request, router_on_upgrade, app};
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
    if (!check_features(features, settings, err))
        return false;
    if (!settings->tls_certificate)
        return true;
    SSL_CTX *identity = tls_identity_load(settings->tls_certificate, settings->tls_key, err);
    bool is_valid = identity != NULL;
    SSL_CTX_free(identity);
    return is_valid;
}

static bool name_receiver(const struct settings *settings, size_t index, struct error *err)
{
    if (settings->receiver_count > 1)
        error_set(err, err->code, "receiver %s: %s", settings->receivers[index].id, err->text);
    return false;
}

static void print_list(cJSON **printed, const cJSON *list)
{
    g_autofree char *text = cJSON_PrintUnformatted(list);
    cJSON_Delete(*printed);
    *printed = cJSON_CreateRaw(text);
}

static void print_lists(struct app *app, const struct settings *settings)
{
    print_list(&app->printed_bookmarks, settings->bookmarks);
    print_list(&app->printed_band_plan, settings->band_plan);
    app->lists_version++;
}

static bool create_receivers(struct app *app, const struct settings *settings, struct error *err)
{
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct dispatcher *dispatcher =
            dispatcher_create(app->loop, &settings->receivers[i], settings->state_dir, err);
        if (!dispatcher) {
            name_receiver(settings, i, err);
            return settings_mention_saved(app->config, settings->receivers[i].id, err);
        }
        g_ptr_array_add(app->dispatchers, dispatcher);
    }
    return true;
}

static bool start_receivers(struct app *app, struct error *err)
{
    for (guint i = 0; i < app->dispatchers->len; i++)
        if (!dispatcher_start(app->dispatchers->pdata[i], app->opencl, err))
            return name_receiver(app_settings(app), i, err);
    return true;
}

static void stop_receiver(void *dispatcher)
{
    receiver_stop(dispatcher_receiver(dispatcher));
}

/* In parallel, since each stalled dongle takes a second to close. */
static void close_receivers(const GPtrArray *dispatchers)
{
    g_autofree struct worker *workers = g_new0(struct worker, dispatchers->len);
    struct error ignored;
    for (guint i = 0; i < dispatchers->len; i++)
        if (!worker_start(&workers[i], "stop", stop_receiver, dispatchers->pdata[i], &ignored))
            stop_receiver(dispatchers->pdata[i]);
    for (guint i = 0; i < dispatchers->len; i++) {
        worker_join(&workers[i]);
        dispatcher_close(dispatchers->pdata[i]);
    }
}

bool app_open(struct app *app, uv_loop_t *loop, struct layered_config *config,
              const struct feature *const *features, struct error *err)
{
    *app = (struct app){.loop = loop,
                        .started_s = clock_monotonic_s(),
                        .auth_throttle = auth_throttle_create(loop),
                        .config = config,
                        .state_dir_fd = -1,
                        .dispatchers = g_ptr_array_new(),
                        .tickets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        .config_changes = config_changes_create(app),
                        .features = features,
                        .feature_parts = g_ptr_array_new()};
    const struct settings *settings = app_settings(app);
    print_lists(app, settings);
    /* Whatever can fail quickly comes before the kernels are built. */
    bool ok = create_receivers(app, settings, err) &&
              folders_lock(settings->state_dir, &app->state_dir_fd, err) &&
              (app->auth = app_create_auth(settings, err)) &&
              check_features(features, settings, err) && start_listening(app, settings, err) &&
              (app->opencl = opencl_open(settings->opencl, err)) && features_open(app, err) &&
              start_receivers(app, err);
    struct error unsaved;
    if (ok && !settings_save(config, &unsaved))
        log_warning("%s", unsaved.text);
    return ok;
}

void app_close(struct app *app)
{
    if (app->server)
        http_server_close(app->server);
    auth_throttle_close(app->auth_throttle);
    config_changes_close(app->config_changes);
    close_receivers(app->dispatchers);
    features_close(app);
}

void app_destroy(struct app *app)
{
    http_server_destroy(app->server);
    features_destroy(app);
    g_ptr_array_unref(app->feature_parts);
    auth_throttle_destroy(app->auth_throttle);
    g_hash_table_unref(app->tickets);
    config_changes_destroy(app->config_changes);
    for (guint i = 0; i < app->dispatchers->len; i++)
        dispatcher_destroy(app->dispatchers->pdata[i]);
    g_ptr_array_unref(app->dispatchers);
    cJSON_Delete(app->printed_bookmarks);
    cJSON_Delete(app->printed_band_plan);
    opencl_close(app->opencl);
    settings_free(app->config);
    auth_destroy(app->auth);
    if (app->state_dir_fd >= 0)
        close(app->state_dir_fd);
}

const struct settings *app_settings(const struct app *app)
{
    return settings_values(app->config);
}

const struct opencl_context *app_opencl(const struct app *app)
{
    return app->opencl;
}

struct dispatcher *app_find_receiver(const struct app *app, const char *id)
{
    for (guint i = 0; i < app->dispatchers->len; i++)
        if (g_str_equal(dispatcher_id(app->dispatchers->pdata[i]), id))
            return app->dispatchers->pdata[i];
    return NULL;
}

cJSON *app_config_json(const struct app *app, bool is_owner)
{
    struct settings in_force = *app_settings(app);
    g_autofree struct receiver_settings *resolved =
        g_new(struct receiver_settings, in_force.receiver_count);
    for (size_t i = 0; i < in_force.receiver_count; i++) {
        resolved[i] = receiver_in_force(dispatcher_receiver(app->dispatchers->pdata[i]));
        resolved[i].groups = in_force.receivers[i].groups;
    }
    in_force.receivers = resolved;
    in_force.bookmarks = app->printed_bookmarks;
    in_force.band_plan = app->printed_band_plan;
    return settings_to_json(&in_force, is_owner);
}

void app_adopt_config(struct app *app, struct layered_config *config)
{
    const struct settings *now = app_settings(app), *next = settings_values(config);
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver *receiver = dispatcher_receiver(app->dispatchers->pdata[i]);
        struct receiver_settings resolved = next->receivers[i];
        struct error err;
        dispatcher_set_settings(app->dispatchers->pdata[i], &next->receivers[i]);
        if (settings_same_receiver(&now->receivers[i], &resolved))
            continue;
        if (receiver_resolve(receiver, &resolved, &err))
            receiver_apply(receiver, &resolved);
        else /* another tuner has appeared since the check */
            log_warning("%s: %s", resolved.id, err.text);
    }
    if (!cJSON_Compare(next->bookmarks, now->bookmarks, true) ||
        !cJSON_Compare(next->band_plan, now->band_plan, true))
        print_lists(app, next);
    settings_free(app->config);
    app->config = config;
    for (size_t i = 0; i < next->receiver_count; i++)
        dispatcher_announce_settings(app->dispatchers->pdata[i]);
}

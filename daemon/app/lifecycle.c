#include "app/lifecycle.h"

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
#include "settings/origin.h"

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

static struct layered_config *add_found(struct layered_config *config,
                                        const struct feature *const *features)
{
    for (; *features; features++) {
        g_autoptr(cJSON) found = (*features)->find_receivers
                                     ? (*features)->find_receivers(settings_values(config))
                                     : NULL;
        if (!found)
            continue;
        struct layered_config *next = settings_add_found(config, found);
        settings_free(config);
        config = next;
    }
    return config;
}

/* A hub that has no source computes nothing. */
static bool open_device(struct app *app, const struct settings *settings, struct error *err)
{
    bool is_hub = settings->finds_receivers, has_source = false;
    for (size_t i = 0; i < settings->receiver_count; i++) {
        is_hub |= origin_is_remote(settings->receivers[i].source);
        has_source |= origin_has_samples(settings->receivers[i].source);
    }
    return (is_hub && !has_source) || (app->opencl = opencl_open(settings->opencl, err));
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
        if (!receiver_has_source(dispatcher_receiver(dispatchers->pdata[i])) ||
            !worker_start(&workers[i], "stop", stop_receiver, dispatchers->pdata[i], &ignored))
            stop_receiver(dispatchers->pdata[i]);
    for (guint i = 0; i < dispatchers->len; i++) {
        worker_join(&workers[i]);
        dispatcher_close(dispatchers->pdata[i]);
    }
}

bool app_open(struct app *app, uv_loop_t *loop, struct layered_config *config,
              const struct feature *const *features, struct error *err)
{
    config = add_found(config, features);
    *app = (struct app){.loop = loop,
                        .started_s = clock_monotonic_s(),
                        .auth_throttle = auth_throttle_create(loop),
                        .config = config,
                        .state_dir_fd = -1,
                        .dispatchers = g_ptr_array_new(),
                        .abandoned = g_ptr_array_new(),
                        .tickets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        .config_changes = config_changes_create(app),
                        .features = features,
                        .feature_parts = g_ptr_array_new()};
    const struct settings *settings = app_settings(app);
    app_print_lists(app, settings);
    /* Whatever can fail quickly comes before the kernels are built. */
    bool ok = create_receivers(app, settings, err) &&
              folders_lock(settings->state_dir, &app->state_dir_fd, err) &&
              (app->auth = app_create_auth(settings, err)) &&
              check_features(features, settings, err) && start_listening(app, settings, err) &&
              open_device(app, settings, err) && features_open(app, err) &&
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
    g_ptr_array_extend_and_steal(app->dispatchers, app->abandoned);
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

#include "app/app.h"

#include "app/feature.h"
#include "base/log.h"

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

static void print_list(cJSON **printed, const cJSON *list)
{
    g_autofree char *text = cJSON_PrintUnformatted(list);
    cJSON_Delete(*printed);
    *printed = cJSON_CreateRaw(text);
}

void app_print_lists(struct app *app, const struct settings *settings)
{
    print_list(&app->printed_bookmarks, settings->bookmarks);
    print_list(&app->printed_band_plan, settings->band_plan);
    app->lists_version++;
}

const struct settings *app_settings(const struct app *app)
{
    return settings_values(app->config);
}

bool app_shows_emitters(const struct app *app, bool is_owner)
{
    return is_owner || app_settings(app)->public_emitters;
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

static bool add_receiver(struct app *app, const struct receiver_settings *settings,
                         struct error *err)
{
    struct dispatcher *dispatcher =
        dispatcher_create(app->loop, settings, app_settings(app)->state_dir, err);
    if (!dispatcher)
        return false;
    g_ptr_array_add(app->dispatchers, dispatcher);
    return features_open_receiver(app, dispatcher, err) &&
           dispatcher_start(dispatcher, app->opencl, err);
}

bool app_add_receivers(struct app *app, const struct layered_config *config, struct error *err)
{
    const struct settings *next = settings_values(config);
    guint before = app->dispatchers->len;
    bool ok = true;
    for (size_t i = before; ok && i < next->receiver_count; i++)
        ok = add_receiver(app, &next->receivers[i], err);
    while (!ok && app->dispatchers->len > before) {
        struct dispatcher *dispatcher = g_ptr_array_steal_index(app->dispatchers, before);
        dispatcher_close(dispatcher);
        features_close_receiver(app, dispatcher);
        g_ptr_array_add(app->abandoned, dispatcher);
    }
    return ok;
}

void app_adopt_config(struct app *app, struct layered_config *config)
{
    const struct settings *now = app_settings(app), *next = settings_values(config);
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver *receiver = dispatcher_receiver(app->dispatchers->pdata[i]);
        struct receiver_settings resolved = next->receivers[i];
        struct error err;
        dispatcher_set_settings(app->dispatchers->pdata[i], &next->receivers[i]);
        if (i >= now->receiver_count || settings_same_receiver(&now->receivers[i], &resolved))
            continue;
        if (receiver_resolve(receiver, &resolved, &err))
            receiver_apply(receiver, &resolved);
        else /* another tuner has appeared since the check */
            log_warning("%s: %s", resolved.id, err.text);
    }
    if (!cJSON_Compare(next->bookmarks, now->bookmarks, true) ||
        !cJSON_Compare(next->band_plan, now->band_plan, true))
        app_print_lists(app, next);
    settings_free(app->config);
    app->config = config;
    for (size_t i = 0; i < next->receiver_count; i++)
        dispatcher_announce_settings(app->dispatchers->pdata[i]);
}

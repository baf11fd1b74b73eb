/* The whole server: receivers, features and HTTP on one loop. Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "http/auth.h"
#include "settings/layered_config.h"

struct feature;

/* Features and routes may use its parts, as their own headers allow. */
struct app {
    uv_loop_t *loop;
    double started_s;              /* monotonic */
    struct layered_config *config; /* as asked for; replaced by each change */
    struct error reload_error;     /* why the last reload was refused, if it was */
    struct opencl_context
        *opencl;            /* open before any feature is; NULL on a hub that has no source */
    GPtrArray *dispatchers; /* in the order of the settings' receivers; may grow */
    GPtrArray *abandoned;   /* dispatchers that could not be added, and are closed */
    /* These lists can be long and seldom change, so they are kept as text. */
    cJSON *printed_bookmarks, *printed_band_plan;
    uint64_t lists_version; /* rises when they change */
    int state_dir_fd;       /* holds its lock */
    struct http_server *server;
    struct auth *auth; /* replaced by a reload */
    struct auth_throttle *auth_throttle;
    bool has_warned_of_proxy;
    GHashTable *tickets; /* see router.c */
    struct config_changes *config_changes;
    const struct feature *const *features; /* ended by NULL */
    GPtrArray *feature_parts;              /* see feature.c */
};

/* The caller owns the result. Any thread. */
struct auth *app_create_auth(const struct settings *settings, struct error *err);

/* Valid until the settings next change. */
const struct settings *app_settings(const struct app *app);
/* Whether a client may see what tells when a house is empty: the owner, or with public_emitters
 * anyone who may read. */
bool app_shows_emitters(const struct app *app, bool is_owner);
const struct opencl_context *app_opencl(const struct app *app);
/* NULL if there is no such receiver. */
struct dispatcher *app_find_receiver(const struct app *app, const char *id);
/* The settings in force, with each source's own values filled in. The caller owns the result. */
cJSON *app_config_json(const struct app *app, bool is_owner);
/* Renews the printed lists. */
void app_print_lists(struct app *app, const struct settings *settings);
/* Takes a checked config, and applies it to the receivers and features. */
void app_adopt_config(struct app *app, struct layered_config *config);
/* Starts the receivers that the config has beyond those that run, before it is adopted. They have
 * no source. Starts all or none. */
bool app_add_receivers(struct app *app, const struct layered_config *config, struct error *err);

/* The whole server: receivers, features and HTTP on one loop. Loop thread. */
#pragma once

#include "app/receiver_list.h"
#include "http/auth.h"

struct feature;

/* Features and routes may use its parts, as their own headers allow. */
struct app {
    uv_loop_t *loop;
    double started_s; /* monotonic */
    struct receiver_list *receivers;
    struct http_server *server;
    struct auth *auth; /* replaced by a reload */
    struct auth_throttle *auth_throttle;
    struct tickets *tickets;
    struct config_changes *config_changes;
    const struct feature *const *features; /* ended by NULL */
    GPtrArray *feature_parts;              /* see feature.c */
};

/* Everything that can be checked without a radio, a port or a change on disk. */
bool app_check_settings(const struct settings *settings, const struct feature *const *features,
                        struct error *err);
/* The caller owns the result. Any thread. */
struct auth *app_create_auth(const struct settings *settings, struct error *err);

/* Fills a zeroed app. Takes the config, listens, and starts the receivers; blocks until they are
 * ready. After success or failure: close it, run the loop until it drains, then destroy it. */
bool app_open(struct app *app, uv_loop_t *loop, struct layered_config *config,
              const struct feature *const *features, struct error *err);
void app_close(struct app *app);
void app_destroy(struct app *app);

/* Valid until the settings next change. */
const struct settings *app_settings(const struct app *app);
/* NULL until the device is open, which is before any feature opens. */
const struct opencl_context *app_opencl(const struct app *app);

struct app_health {
    double stuck_s; /* the longest that a compute thread has gone without a step */
    bool has_lost_device;
    char *summary; /* one line; the caller frees it with g_free */
};

struct app_health app_get_health(const struct app *app);

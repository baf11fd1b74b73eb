/* The whole server: receivers, routes and streams on one loop, from whose thread it is used. */
#pragma once

#include <uv.h>

#include "settings/layered_config.h"

struct api;
struct feature;

/* Everything that can be checked without a radio, a port or a change on disk. `features` ends with
 * NULL. */
bool api_check_settings(const struct settings *settings, const struct feature *const *features,
                        struct error *err);

/* Takes the stack, listens, and starts the receivers; blocks until they are ready. *api is set even
 * after a failure: close it, run the loop until it drains, then destroy it. */
bool api_open(uv_loop_t *loop, struct settings_stack *stack, const struct feature *const *features,
              struct api **api, struct error *err);
void api_close(struct api *api);
void api_destroy(struct api *api);

const char *api_scheme(const struct api *api);
const char *api_address(const struct api *api);
const char *api_token(const struct api *api);
const char *api_device_name(const struct api *api);

/* Reads the settings, the token and the certificate again, off the loop, and applies them or logs
 * why not. `line` must outlive the server. */
void api_reload(struct api *api, const struct command_line *line, void (*on_done)(void *context),
                void *context);

struct api_health {
    double stuck_s; /* the longest that a compute thread has gone without a step */
    bool has_lost_device;
    char *summary; /* one line; the caller frees it with g_free */
};

struct api_health api_get_health(const struct api *api);

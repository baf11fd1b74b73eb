/* The whole server: receivers, routes and streams on one loop, from whose thread it is used. */
#pragma once

#include <uv.h>

#include "settings/layered_config.h"

struct app;
struct feature;

/* Everything that can be checked without a radio, a port or a change on disk. `features` ends with
 * NULL. */
bool app_check_settings(const struct settings *settings, const struct feature *const *features,
                        struct error *err);

/* Takes the stack, listens, and starts the receivers; blocks until they are ready. *api is set even
 * after a failure: close it, run the loop until it drains, then destroy it. */
bool app_open(uv_loop_t *loop, struct layered_config *stack, const struct feature *const *features,
              struct app **app, struct error *err);
void app_close(struct app *app);
void app_destroy(struct app *app);

const char *app_scheme(const struct app *app);
const char *app_address(const struct app *app);
const char *app_token(const struct app *app);
const char *app_device_name(const struct app *app);

/* Reads the settings, the token and the certificate again, off the loop, and applies them or logs
 * why not. `line` must outlive the server. */
void app_reload(struct app *app, const struct command_line *line, void (*on_done)(void *context),
                void *context);

struct app_health {
    double stuck_s; /* the longest that a compute thread has gone without a step */
    bool has_lost_device;
    char *summary; /* one line; the caller frees it with g_free */
};

struct app_health app_get_health(const struct app *app);

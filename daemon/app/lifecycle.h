/* Puts the app together and takes it apart. Loop thread. */
#pragma once

#include "app/app.h"

/* Everything that can be checked without a radio, a port or a change on disk. */
bool app_check_settings(const struct settings *settings, const struct feature *const *features,
                        struct error *err);

/* Fills a zeroed app. Takes the config, listens, and starts the receivers; blocks until they are
 * ready. After success or failure: close it, run the loop until it drains, then destroy it. */
bool app_open(struct app *app, uv_loop_t *loop, struct layered_config *config,
              const struct feature *const *features, struct error *err);
void app_close(struct app *app);
void app_destroy(struct app *app);

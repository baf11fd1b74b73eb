/* Runs a server under whoever started it: obeys signals, and tells systemd, if it is there, of
 * readiness, status and liveness. Main thread. */
#pragma once

#include "app/app.h"

/* OpenCL drivers replace signal handlers. So call this before any thread exists: it blocks the
 * signals, and returns a descriptor to read them from, which the caller closes. -1 fills err. */
int supervision_take_signals(struct error *err);

/* As app_open, but SIGTERM or SIGINT during a slow start ends the process. */
bool supervision_open(uv_loop_t *loop, struct layered_config *config,
                      const struct feature *const *features, struct app *app, struct error *err);

/* Runs the loop until SIGTERM or SIGINT, and reloads on SIGHUP; then closes and destroys the
 * server. Fails if the OpenCL device is lost, since only a new process gets it back. */
bool supervision_run(uv_loop_t *loop, struct app *app, int signals, const struct command_line *line,
                     struct error *err);

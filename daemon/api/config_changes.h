/* Changes of settings, one at a time. A patch is checked, tried and saved off the loop, and only
 * then applied, so that what runs is what a restart would bring back. A reload is read off the
 * loop, then checked and applied. Loop thread. */
#pragma once

#include "api/route.h"

struct config_changes;

/* Borrows the services. The caller owns the result. */
struct config_changes *config_changes_create(struct services *services);
/* Applies nothing more. Destroy once the loop has drained. */
void config_changes_close(struct config_changes *changes);
void config_changes_destroy(struct config_changes *changes);

/* Logs the outcome, then calls on_done. A reload that is still waiting serves for a second one. */
void config_changes_reload(struct config_changes *changes, const struct command_line *line,
                           void (*on_done)(void *context), void *context);

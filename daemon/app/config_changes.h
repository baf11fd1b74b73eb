/* Changes of settings, one at a time. A patch is checked, tried and saved off the loop, and only
 * then applied, so that what runs is what a restart would bring back. A reload is read off the
 * loop, then checked and applied. Loop thread. */
#pragma once

#include "app/route.h"

struct config_changes;

/* Borrows the app. The caller owns the result. */
struct config_changes *config_changes_create(struct app *app);
/* Applies nothing more. Destroy once the loop has drained. */
void config_changes_close(struct config_changes *changes);
void config_changes_destroy(struct config_changes *changes);

/* Takes a merge patch, and checks and applies it in its turn. Without `is_saved` it is left out of
 * what is saved, now and later: a reload or a restart undoes it. on_done gets NULL or the refusal,
 * possibly before this returns, and never after config_changes_close. It may not call this again.
 */
void config_changes_apply(struct config_changes *changes, cJSON *json, bool is_saved,
                          void (*on_done)(void *context, const struct error *refusal),
                          void *context);

/* Adds remote receivers or changes their settings, as settings_add_found does. Fails with
 * ERROR_CONFLICT while another change is under way. Not from a subscriber's callback. */
bool config_changes_add_found(struct config_changes *changes, const cJSON *found,
                              struct error *err);

/* Logs the outcome, then calls on_done. A reload that is still waiting serves for a second one. */
void config_changes_reload(struct config_changes *changes, const struct command_line *line,
                           void (*on_done)(void *context), void *context);

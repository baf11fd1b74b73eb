/* Turns the commands of one receiver's rtl_tcp clients into changes of settings, where that is
 * allowed. Commands that come faster than the changes are merged, and the latest counts.
 * Loop thread. */
#pragma once

#include "app/route.h"
#include "features/rtl_tcp/protocol.h"
#include "features/rtl_tcp/share_log.h"

struct remote_tuning_counts {
    uint64_t commands, commands_ignored;
    uint64_t changes, changes_refused;
};

struct remote_tuning;

/* Borrows its arguments. The caller owns the result. */
struct remote_tuning *remote_tuning_create(struct app *app, struct dispatcher *dispatcher,
                                           struct share_log *log);
/* After config_changes_close. Destroy once the loop has drained. */
void remote_tuning_close(struct remote_tuning *remote);
void remote_tuning_destroy(struct remote_tuning *remote);

void remote_tuning_take(struct remote_tuning *remote, struct tuning_command command);
/* Whether a command would be obeyed now. */
bool remote_tuning_obeys(const struct remote_tuning *remote);
struct remote_tuning_counts remote_tuning_get_counts(const struct remote_tuning *remote);

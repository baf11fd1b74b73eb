/* Turns the wishes of one outlet's clients into changes of settings, where that is allowed. Wishes
 * that come faster than the changes are merged, and the latest counts. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/rtl_tcp/log_limit.h"
#include "features/rtl_tcp/protocol.h"

struct remote_tuning_counts {
    uint64_t commands, commands_ignored;
    uint64_t changes, changes_refused;
};

struct remote_tuning;

/* Steers the station's receiver of that index. Borrows the rest. The caller owns the result. */
struct remote_tuning *remote_tuning_create(struct app *app, size_t index,
                                           struct log_limit *log_limit);
/* After config_changes_close. Destroy once the loop has drained. */
void remote_tuning_close(struct remote_tuning *remote_tuning);
void remote_tuning_destroy(struct remote_tuning *remote_tuning);

void remote_tuning_take(struct remote_tuning *remote_tuning, struct command command);
/* Whether a wish would be obeyed now. */
bool remote_tuning_obeys(const struct remote_tuning *remote_tuning);
struct remote_tuning_counts remote_tuning_get_counts(const struct remote_tuning *remote_tuning);

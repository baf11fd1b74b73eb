/* Turns the wishes of one outlet's clients into changes of settings, where that is allowed. Wishes
 * that come faster than the changes are merged, and the latest counts. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/rtl_tcp/log_limit.h"
#include "features/rtl_tcp/protocol.h"

struct steering_counts {
    uint64_t commands, commands_ignored;
    uint64_t changes, changes_refused;
};

struct steering;

/* Steers the station's receiver of that index. Borrows the rest. The caller owns the result. */
struct steering *steering_create(struct services *services, size_t index, struct remarks *remarks);
/* After config_changes_close. Destroy once the loop has drained. */
void steering_close(struct steering *steering);
void steering_destroy(struct steering *steering);

void steering_take(struct steering *steering, struct wish wish);
/* Whether a wish would be obeyed now. */
bool steering_obeys(const struct steering *steering);
struct steering_counts steering_get_counts(const struct steering *steering);

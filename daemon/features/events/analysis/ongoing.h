/* Events under way. Each is identified after a second, and for good once there is enough of it. One
 * whose start will leave the ring is cut for the decoders while it lasts. The examiner's thread. */
#pragma once

#include "features/events/analysis/groups.h"

/* Lives in its owner. */
struct ongoing {
    struct groups *groups;
    GPtrArray *followed;
};

/* Borrows `groups`. */
void ongoing_init(struct ongoing *ongoing, struct groups *groups);
void ongoing_clear(struct ongoing *ongoing);

/* Also forgets those that are no longer listed. */
void ongoing_advance(struct ongoing *ongoing, const struct event_progress *progress);

enum ongoing_stage {
    ONGOING_UNIDENTIFIED, /* or identified only from its first second */
    ONGOING_IDENTIFIED,
    ONGOING_FINISHED, /* it was cut while it lasted, and is with the decoders or done */
};

/* For an ended event: gives the item what was found while it lasted, with its *modulation. */
enum ongoing_stage ongoing_end(struct ongoing *ongoing, struct analysis_item *item,
                               enum modulation_kind *modulation);

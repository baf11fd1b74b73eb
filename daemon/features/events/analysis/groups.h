/* Holds ended bursts until no more can join them, and then has each group cut and decoded. All
 * waiting is counted in samples, so a recording gives the same groups at any speed. The examiner's
 * thread. */
#pragma once

#include "features/events/analysis/cutting.h"

/* Lives in its owner. */
struct groups {
    struct cutting *cutting;
    GPtrArray *open; /* an array of struct burst each, by their ends */
    GArray *ended;   /* struct event: the latest, whether analysed or not */
    GArray *ongoing; /* struct event */
};

/* Borrows `cutting`. */
void groups_init(struct groups *groups, struct cutting *cutting);
void groups_clear(struct groups *groups);

/* For each ended event: cuts keep clear of it. */
void groups_note(struct groups *groups, const struct event *event);
/* Finishes the item: at once if no decoder wants it, or else when its group is decoded. */
void groups_add(struct groups *groups, struct analysis_item *item, enum modulation_kind modulation);
/* Decodes the groups that are complete, or have waited long enough. */
void groups_advance(struct groups *groups, const struct event_progress *progress);
/* Decodes them all, because the input has paused. */
void groups_flush(struct groups *groups);
/* Whether an item waits. */
bool groups_are_waiting(const struct groups *groups);

/* For a signal that is made of these struct burst. */
struct cut_plan groups_plan(const struct groups *groups, const struct event *signal,
                            const GArray *bursts);

/* One receiver's rules, applied to its events. One thread at a time. */
#pragma once

#include "features/capture/iq_segment.h"
#include "features/events/event.h"

/* What the rules that fired ask for, taken together. */
struct verdict {
    char *rules; /* their names as a JSON array, or NULL; free it with cJSON_free */
    bool is_announced, is_captured;
    enum clip_container container;
    double before_s, after_s;
};

struct triggers;

/* Copies that receiver's rules from the setting. A rule whose name is in `old`, which may be NULL,
 * keeps its hold-off running. The caller owns the result. */
struct triggers *triggers_create(const cJSON *rules, const char *receiver,
                                 const struct triggers *old);
/* Accepts NULL. */
void triggers_destroy(struct triggers *triggers);

/* Starts the hold-off of each rule that fires. With no rules, every event is announced. */
struct verdict triggers_judge(struct triggers *triggers, const struct event *event);

/* The rules that say which events are captured or announced. One thread at a time for a matcher. */
#pragma once

#include "base/json.h"
#include "features/capture/iq_capture.h"
#include "features/events/event.h"

/* The list in its normal form, owned by the caller. An error starts with `name`. */
cJSON *rules_read(const cJSON *given, const char *name, struct error *err);
/* Refuses, in such a list, a rule that can never fire. */
bool rules_check(const cJSON *rules, const char *name, struct error *err);

/* What the rules that fired ask for, taken together. */
struct rule_match {
    cJSON *names; /* an array, or NULL for none; its holder deletes it */
    bool is_announced, is_captured;
    enum iq_capture_container container;
    double before_s, after_s, max_capture_s;
};

struct rule_matcher;

/* Copies that receiver's rules from the setting. A rule whose name is in `old`, which may be NULL,
 * keeps its hold-off running. The caller owns the result. */
struct rule_matcher *rule_matcher_create(const cJSON *rules, const char *receiver,
                                         const struct rule_matcher *old);
/* Accepts NULL. */
void rule_matcher_destroy(struct rule_matcher *matcher);

/* Adds to *match, which starts zeroed, the rules that fire and have not yet, and starts their
 * hold-off. One with a max_duration_s waits for the event's end. With no rules, every event is
 * announced. Returns whether there is something new to announce. */
bool rule_matcher_apply(struct rule_matcher *matcher, const struct event *event, bool has_ended,
                        struct rule_match *match);
/* Whether a rule may yet capture that event, which is under way. */
bool rule_matcher_may_capture(const struct rule_matcher *matcher, const struct event *event);

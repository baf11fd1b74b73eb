/* The rules that say which events are captured or announced. One thread at a time for a matcher. */
#pragma once

#include "base/json.h"
#include "features/capture/iq_capture.h"
#include "features/events/event.h"

/* The list in its normal form, owned by the caller. An error starts with `name`. */
cJSON *rules_read(const cJSON *given, const char *name, struct error *err);

/* What the rules that fired ask for, taken together. */
struct rule_match {
    char *rules; /* their names as a JSON array, or NULL; free it with cJSON_free */
    bool is_announced, is_captured;
    enum iq_capture_container container;
    double before_s, after_s;
};

struct rule_matcher;

/* Copies that receiver's rules from the setting. A rule whose name is in `old`, which may be NULL,
 * keeps its hold-off running. The caller owns the result. */
struct rule_matcher *rule_matcher_create(const cJSON *rules, const char *receiver,
                                         const struct rule_matcher *old);
/* Accepts NULL. */
void rule_matcher_destroy(struct rule_matcher *matcher);

/* Starts the hold-off of each rule that fires. With no rules, every event is announced. */
struct rule_match rule_matcher_apply(struct rule_matcher *matcher, const struct event *event);

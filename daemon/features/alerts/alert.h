/* An alert's JSON, as openapi.json has it, but for the id. The caller owns each result. `emitter`
 * is as inventory_get gives it. No text holds a decoded identity. Any thread. */
#pragma once

#include "features/emitters/inventory.h"
#include "features/events/event.h"

cJSON *alert_of_emitter(const char *receiver, const struct emitter_notice *notice,
                        const cJSON *emitter);
/* `emitter` may be NULL. It stands for `held_back` earlier firings too. */
cJSON *alert_of_rule(const char *receiver, const char *rule, const struct event_record *record,
                     const cJSON *emitter, unsigned held_back);
/* Why it has stopped, which may be empty, or NULL if it is back. */
cJSON *alert_of_site(const char *receiver, const char *reason);
cJSON *alert_of_test(const char *receiver);
/* One that stands for all those in the array, with the id of the last. */
cJSON *alert_summarize(const cJSON *alerts);

uint64_t alert_id(const cJSON *alert);
bool alert_is_of_rule(const cJSON *alert);

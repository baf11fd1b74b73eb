/* Turns the firings of one receiver's rules into alerts. A rule gives at most 30 a minute, and then
 * one for the rest, so that it cannot push other alerts out. Loop thread. */
#pragma once

#include "features/alerts/outbox.h"
#include "features/emitters/inventory.h"
#include "features/events/events.h"

/* Lives in its owner, who fills in the first group. */
struct rule_alerts {
    const char *receiver;
    struct outbox *outbox;
    struct event_pipeline *pipeline;
    struct inventory *inventory;

    uv_async_t wake;
    pthread_mutex_t mutex; /* between the loop and the pipeline's thread */
    GHashTable *rules;     /* their limits, by name */
    GQueue firings;        /* within those limits, so never many */
};

void rule_alerts_open(struct rule_alerts *alerts, uv_loop_t *loop);
/* About once a second. */
void rule_alerts_tick(struct rule_alerts *alerts);
/* Drains the pipeline, and raises what was held back. */
void rule_alerts_close(struct rule_alerts *alerts);

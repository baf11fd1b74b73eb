/* At a site: sends one receiver's new records to all hubs at once, and answers their requests with
 * what is left of the rate. The replication thread, unless said otherwise. */
#pragma once

#include "base/worker.h"
#include "features/mqtt/mqtt.h"
#include "features/replication/record_stores.h"

struct record_sender;

/* Loop thread. `topic` ends in v1. Borrows the stores, and wakes the worker when a request has
 * come. The caller owns the result. */
struct record_sender *record_sender_create(struct publisher *publisher, const char *topic,
                                           struct record_stores *stores, struct worker *worker);
/* Loop thread, once no step can run. */
void record_sender_destroy(struct record_sender *sender);

/* Sends at most one batch. Returns when to call it again, on the monotonic clock. */
double record_sender_step(struct record_sender *sender);

struct record_sender_counts {
    uint64_t sent_bytes, requests_answered, requests_dropped;
};

/* Any thread. */
struct record_sender_counts record_sender_get_counts(struct record_sender *sender);

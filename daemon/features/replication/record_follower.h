/* At a hub: stores the records of one site's receiver, and asks for those that it has missed. The
 * replication thread, unless said otherwise. */
#pragma once

#include "base/worker.h"
#include "features/mqtt/mqtt.h"
#include "features/replication/record_stores.h"

struct record_follower;

/* As record_sender_create. It wakes the worker when a batch has come. */
struct record_follower *record_follower_create(struct publisher *publisher, const char *topic,
                                               struct record_stores *stores, struct worker *worker);
/* Loop thread, once no step can run. */
void record_follower_destroy(struct record_follower *follower);

/* Stores at most one batch, and keeps the quota. Returns when to call it again, on the monotonic
 * clock. */
double record_follower_step(struct record_follower *follower);

struct record_follower_status {
    bool has_heard[RECORD_KINDS];
    int64_t missing[RECORD_KINDS]; /* in positions */
    uint64_t refused;              /* batches that were wrong, or came too fast */
    struct error error;            /* of the latest batch of some kind */
};

/* Any thread. */
struct record_follower_status record_follower_get_status(struct record_follower *follower);

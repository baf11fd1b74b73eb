/* Publishes alerts at PREFIX/RECEIVER/alert, each once the broker has taken the one before. */
#pragma once

#include "features/alerts/destination.h"
#include "features/mqtt/mqtt.h"

/* Lives as long as its destination, which must outlast the publisher. */
struct to_broker {
    struct publisher *publisher;
    atomic_bool has_answer, is_taken;
};

/* Fills in how the destination sends. Its thread must end before the publisher does. */
void to_broker_init(struct destination *destination, struct to_broker *state,
                    struct publisher *publisher);

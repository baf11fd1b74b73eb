/* Who wants which topics, and what the broker has yet to be told of that. Any thread may add and
 * remove; the connection's thread makes the other calls. */
#pragma once

#include <mosquitto.h>
#include <stdint.h>

#include "features/mqtt/message.h"

struct subscriptions;

/* The caller owns the result. */
struct subscriptions *subscriptions_create(void);
void subscriptions_destroy(struct subscriptions *list);

/* Copies the subscriber. The result is the list's, until it is removed. */
struct mqtt_subscription *subscriptions_add(struct subscriptions *list,
                                            const struct mqtt_subscriber *subscriber);
/* Waits for a callback that is under way on another thread. */
void subscriptions_remove(struct subscriptions *list, struct mqtt_subscription *subscription);
/* Messages that were too large for their subscriber. */
uint64_t subscriptions_oversized(const struct subscriptions *list);

/* For a new connection, which knows of none. Returns whether there are any. */
bool subscriptions_restart(struct subscriptions *list);
/* Sends what has changed. Returns libmosquitto's result. */
int subscriptions_send(struct subscriptions *list, struct mosquitto *client);
void subscriptions_on_ack(struct subscriptions *list, int message_id, bool is_granted);
void subscriptions_deliver(struct subscriptions *list, const struct mosquitto_message *message,
                           const mosquitto_property *properties);

/* Messages that are worth sending only while they are new: at most one of each topic waits.
 *
 * QoS 0 has no acknowledgement, and the library, the socket, a router or a tunnel would each buffer
 * seconds of them. So each batch is followed by a request that the broker must answer, and only a
 * round trip's worth of batches is ever unanswered. Any thread may put; one makes the other calls.
 */
#pragma once

#include <mosquitto.h>
#include <stdint.h>

#include "features/mqtt/message.h"

struct latest_counts {
    uint64_t sent, dropped;
};

struct latest_messages;

/* The caller owns the result. */
struct latest_messages *latest_messages_create(void);
void latest_messages_destroy(struct latest_messages *latest);

/* Copies it. Drops it while there is no connection. */
void latest_messages_put(struct latest_messages *latest, const struct mqtt_outgoing *message);
/* Whether one would go out at once. */
bool latest_messages_have_room(struct latest_messages *latest);
struct latest_counts latest_messages_get_counts(struct latest_messages *latest);

/* Drops what waits, and forgets the link. */
void latest_messages_set_connected(struct latest_messages *latest, bool is_connected);
/* Sends what waits, if the link has room. Returns libmosquitto's result. */
int latest_messages_send(struct latest_messages *latest, struct mosquitto *client);
/* For each answer to an UNSUBSCRIBE. */
void latest_messages_on_ack(struct latest_messages *latest, int message_id);

/* One connection to the broker, from its first packet to its loss. One thread. */
#pragma once

#include "features/mqtt/broker.h"

struct mqtt_session;

/* Called from mqtt_session_step, once the broker has a message. */
typedef void mqtt_ack(void *context, int message_id);

/* Blocks for as long as the resolver and TCP take. Borrows `broker`. The caller owns the result. */
struct mqtt_session *mqtt_session_open(const struct mqtt_broker *broker, mqtt_ack *on_ack,
                                       void *context, struct error *err);
/* With `is_closing` the broker drops the will. */
void mqtt_session_close(struct mqtt_session *session, bool is_closing);

/* Waits up to `timeout_s` for the broker or for input on `wake_fd`, and does what is due. Returns
 * false once the connection is lost. */
bool mqtt_session_step(struct mqtt_session *session, int wake_fd, double timeout_s,
                       struct error *err);
bool mqtt_session_is_accepted(const struct mqtt_session *session);
/* At least once. Returns the id that the acknowledgement will have. After a failure the next step
 * fails. */
int mqtt_session_publish(struct mqtt_session *session, const char *topic, const char *payload,
                         bool is_retained);

/* The daemon's one connection to an MQTT broker, served by a thread of its own, which reconnects by
 * itself. Any thread; only start and finish block. */
#pragma once

#include "app/feature.h"
#include "base/json.h"
#include "features/mqtt/broker.h"
#include "features/mqtt/latest_messages.h"
#include "features/mqtt/outgoing_queue.h"

enum publisher_state {
    PUBLISHER_CONNECTING,
    PUBLISHER_CONNECTED,
    PUBLISHER_WAITING, /* since a failure, and while it tries again */
};

/* Names by value. */
extern const char *const publisher_state_names[];

struct publisher_status {
    enum publisher_state state;
    struct error error; /* while waiting; may name a host or a path */
    struct outgoing_queue_counts counts;
    struct latest_counts latest;
    double queued_s; /* how much of their allowance queued messages have used, in seconds of it */
    uint64_t oversized; /* messages that came, and were too large for their subscriber */
};

struct publisher;

bool mqtt_has_broker(const struct settings *settings);
/* For other features. NULL without a broker; valid until this feature closes. Loop thread. */
struct publisher *mqtt_publisher(const struct app *app);

/* The caller owns the result, until publisher_finish. */
struct publisher *publisher_start(const struct mqtt_options *options, struct error *err);
/* Lets it connect. The feature does so once all others are open. */
void publisher_connect(struct publisher *publisher);
/* Gives a connected broker half a second to take what waits, and frees the publisher. No callback
 * runs after it. */
void publisher_finish(struct publisher *publisher);

/* Borrows the JSON, and sends it to PREFIX/receiver/kind. A retained value goes out when it has
 * changed, and on each new connection. */
void publisher_send(struct publisher *publisher, const char *receiver, const char *kind,
                    const cJSON *json, bool is_retained);
/* Copies the message. */
void publisher_put(struct publisher *publisher, const struct mqtt_outgoing *message);
/* Sends every retained value again, as on a new connection. */
void publisher_repeat_retained(struct publisher *publisher);
/* Queued and retained messages have no limit on their rate until this is called. Each call allows
 * them so much more. Loop thread. */
void publisher_allow_queued(struct publisher *publisher, double bits_per_s);
/* Whether an MQTT_LATEST message would go out at once. */
bool publisher_has_room(struct publisher *publisher);

/* Copies the subscriber, and keeps it subscribed across connections. Needs an MQTT 5 broker, and a
 * daemon's first subscription must be made in a feature's `open`, since one without any speaks
 * 3.1.1. Callbacks run under a lock that these two calls take, so hold none that a callback takes.
 */
struct mqtt_subscription *publisher_subscribe(struct publisher *publisher,
                                              const struct mqtt_subscriber *subscriber);
/* None of its callbacks runs after it. In a feature's `close` at the latest. Accepts a NULL
 * subscription. */
void publisher_unsubscribe(struct publisher *publisher, struct mqtt_subscription *subscription);

/* Its prefix and user name, for building topics. Never changes. */
const struct mqtt_broker *publisher_broker(const struct publisher *publisher);
struct publisher_status publisher_get_status(struct publisher *publisher);

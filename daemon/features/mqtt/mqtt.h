/* Publishes to an MQTT broker from a thread of its own, and reconnects by itself. Any thread; only
 * start and finish block. */
#pragma once

#include "app/feature.h"
#include "base/json.h"
#include "features/mqtt/broker.h"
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
};

struct publisher;

/* For other features. NULL without a broker; valid until this feature closes. Loop thread. */
struct publisher *mqtt_publisher(const struct app *app);

/* The caller owns the result, until publisher_finish. */
struct publisher *publisher_start(const struct mqtt_options *options, struct error *err);
/* Gives a connected broker half a second to take what waits, and frees the publisher. */
void publisher_finish(struct publisher *publisher);

/* Borrows the JSON, and sends it to PREFIX/receiver/kind. A retained value goes out when it has
 * changed, and on each new connection. */
void publisher_send(struct publisher *publisher, const char *receiver, const char *kind,
                    const cJSON *json, bool is_retained);
struct publisher_status publisher_get_status(struct publisher *publisher);

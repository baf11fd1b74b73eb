/* What goes to the broker, and what comes from it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    MQTT_MAX_PAYLOAD_BYTES = 4 << 20, /* the broker is told to send nothing larger */
    MQTT_FLOOD_MESSAGES_PER_S = 600,  /* far more than a link's backlog brings at once */
};

enum mqtt_delivery {
    MQTT_QUEUED,   /* QoS 1, in order. Waits out an outage in a bounded queue; may arrive twice. */
    MQTT_RETAINED, /* QoS 1. Goes out when it has changed, and on each new connection. */
    MQTT_LATEST,   /* QoS 0. Dropped if the topic's next comes before the link has room. */
};

struct mqtt_outgoing {
    const char *topic; /* whole, with no wildcard */
    const void *payload;
    size_t size;
    enum mqtt_delivery delivery;
    /* For MQTT_QUEUED; may be NULL. Called once, on the publisher's thread, when the broker has
     * taken the message, or when it was refused or dropped. Not called for what still waits at
     * publisher_finish, so `context` should own nothing, and must last until a feature's `destroy`.
     * `tag` is the caller's own. */
    void (*on_done)(void *context, unsigned long long tag, bool is_taken);
    void *context;
    unsigned long long tag;
};

/* Untrusted, and borrowed until the callback returns. */
struct mqtt_incoming {
    const char *topic;
    const void *payload; /* followed by a zero byte, and never NULL */
    size_t size;
    bool is_retained; /* stored at the broker from before the subscription */
};

/* The callbacks run on the publisher's thread, which serves every topic, so they may not block.
 * They may send, subscribe and unsubscribe. A filter that floods is left for 10 s, so that it does
 * not fill the one connection that all share. */
struct mqtt_subscriber {
    const char *filter; /* may hold + and # */
    size_t max_bytes;   /* a larger message is dropped and counted */
    bool is_reliable;   /* QoS 1; what is sent while this daemon is away is still lost */
    void (*on_message)(void *context, const struct mqtt_incoming *message);
    void *context;
};

struct mqtt_subscription;

/* Whether its filter has been left because of a flood. Any thread. */
bool subscription_is_muted(const struct mqtt_subscription *subscription);

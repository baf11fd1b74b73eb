/* A subscription whose messages reach the loop thread at a bounded rate. When too many wait, the
 * oldest are dropped. Loop thread. */
#pragma once

#include "features/mqtt/mqtt.h"

/* Untrusted, and borrowed until the callback returns. */
struct inbox_message {
    double arrived_s; /* UTC */
    bool is_retained;
    size_t size;
    char payload[]; /* followed by a zero byte */
};

struct inbox_config {
    const char *topic, *leaf; /* joined with a slash */
    size_t max_bytes;         /* a larger message is delivered empty */
    size_t max_waiting_bytes; /* the newest always fits */
    double max_per_s;         /* on average, and so many at once */
    bool is_reliable;         /* as in mqtt_subscriber */
    void (*on_message)(void *context, const struct inbox_message *message);
    void *context;
};

struct inbox;

/* Copies the config. The caller owns the result, until inbox_close. */
struct inbox *inbox_open(uv_loop_t *loop, struct publisher *publisher,
                         const struct inbox_config *config);
/* Before the publisher finishes, and not from its own callback. No callback follows. It is freed
 * once the loop has turned. Accepts NULL. */
void inbox_close(struct inbox *inbox);

/* Whether its topic has been left because of a flood. */
bool inbox_is_muted(const struct inbox *inbox);

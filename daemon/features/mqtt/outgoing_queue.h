/* What has yet to reach the broker: a bounded queue of messages, and the latest value of each
 * retained topic. Any thread may put; one takes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    OUTGOING_QUEUE_MAX_WAITING = 2000,
    OUTGOING_QUEUE_MAX_IN_FLIGHT = 20,
};

struct mqtt_message {
    char *topic, *payload;
    bool is_retained;
    int id; /* for the taker to fill in */
};

/* Of the messages that are not retained. */
struct outgoing_queue_counts {
    uint64_t sent, queued, dropped;
};

struct outgoing_queue;

/* The caller owns the result. */
struct outgoing_queue *outgoing_queue_create(void);
void outgoing_queue_destroy(struct outgoing_queue *queue);

/* Copies both, and drops the oldest message if it is full. A retained value replaces the one
 * before. Returns false if that was the same. */
bool outgoing_queue_put(struct outgoing_queue *queue, const char *topic, const char *payload,
                        bool is_retained);
/* The next to send, borrowed until it is acknowledged; NULL if none waits or too many are in
 * flight. */
struct mqtt_message *outgoing_queue_take(struct outgoing_queue *queue);
void outgoing_queue_on_ack(struct outgoing_queue *queue, int id);
/* For a new connection: what was in flight waits again, and so does every retained value. */
void outgoing_queue_requeue(struct outgoing_queue *queue);

bool outgoing_queue_is_empty(struct outgoing_queue *queue);
struct outgoing_queue_counts outgoing_queue_get_counts(struct outgoing_queue *queue);

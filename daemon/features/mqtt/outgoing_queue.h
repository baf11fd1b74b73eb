/* What has yet to reach the broker: a bounded queue of messages, and the latest value of each
 * retained topic. Any thread may put; one takes. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "features/mqtt/message.h"

enum {
    OUTGOING_QUEUE_MAX_WAITING = 2000, /* a message counts once more for each 16 KiB */
    OUTGOING_QUEUE_MAX_IN_FLIGHT = 20,
};

struct mqtt_message {
    char *topic;
    GBytes *payload;
    bool is_retained;
    int id; /* for the taker to fill in */

    struct outgoing_queue *queue;
    void (*on_done)(void *context, unsigned long long tag, bool is_taken);
    void *context;
    unsigned long long tag;
    bool is_taken;
};

/* Of the messages that are not retained. */
struct outgoing_queue_counts {
    uint64_t sent, queued, dropped;
};

struct outgoing_queue;

/* The caller owns the result. */
struct outgoing_queue *outgoing_queue_create(void);
void outgoing_queue_destroy(struct outgoing_queue *queue);

/* Copies it, and drops the oldest message if it is full. A retained value replaces the one
 * before. Returns false if that was the same. */
bool outgoing_queue_put(struct outgoing_queue *queue, const struct mqtt_outgoing *outgoing);
/* The next to send, borrowed until it is acknowledged; NULL if none waits or too many are in
 * flight. */
struct mqtt_message *outgoing_queue_take(struct outgoing_queue *queue);
/* Returns the topic of a message that was refused, which the caller frees, or else NULL. */
char *outgoing_queue_on_ack(struct outgoing_queue *queue, int id, bool is_taken);
/* Calls `on_done` of the messages that have left the queue. */
void outgoing_queue_report(struct outgoing_queue *queue);
/* Has every retained value wait again. */
void outgoing_queue_repeat_retained(struct outgoing_queue *queue);
/* For a new connection: what was in flight waits again, and so does every retained value. */
void outgoing_queue_requeue(struct outgoing_queue *queue);

bool outgoing_queue_is_empty(struct outgoing_queue *queue);
struct outgoing_queue_counts outgoing_queue_get_counts(struct outgoing_queue *queue);

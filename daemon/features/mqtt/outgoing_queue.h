/* What has yet to reach the broker: a bounded queue of messages, and the latest value of each
 * retained topic. Any thread may put; one takes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    POSTBAG_MAX_WAITING = 2000,
    POSTBAG_MAX_IN_FLIGHT = 20,
};

struct postbag_message {
    char *topic, *payload;
    bool is_retained;
    int id; /* for the taker to fill in */
};

/* Of the messages that are not retained. */
struct postbag_counts {
    uint64_t sent, queued, dropped;
};

struct postbag;

/* The caller owns the result. */
struct postbag *postbag_create(void);
void postbag_destroy(struct postbag *bag);

/* Copies both, and drops the oldest message if it is full. A retained value replaces the one
 * before. Returns false if that was the same. */
bool postbag_put(struct postbag *bag, const char *topic, const char *payload, bool is_retained);
/* The next to send, borrowed until its receipt; NULL if none waits or too many are in flight. */
struct postbag_message *postbag_take(struct postbag *bag);
void postbag_on_receipt(struct postbag *bag, int id);
/* For a new connection: what was in flight waits again, and so does every retained value. */
void postbag_start_over(struct postbag *bag);

bool postbag_is_empty(struct postbag *bag);
struct postbag_counts postbag_get_counts(struct postbag *bag);

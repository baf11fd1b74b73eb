/* A bounded first-in, first-out queue of pointers, which counts what it drops. It owns the items
 * that it holds. Any thread. Callbacks run under its lock, so they may not call it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a push does when the queue is full. */
enum queue_overflow {
    QUEUE_DROP_OLDEST,
    QUEUE_DROP_NEWEST, /* the item being pushed */
    QUEUE_WAIT,        /* until there is room, or the queue is closed */
};

struct queue_config {
    size_t capacity; /* in items, or in the unit of `item_size` */
    enum queue_overflow overflow;
    void (*free_item)(void *item);
    size_t (*item_size)(const void *item); /* may be NULL; must not change while it is queued */
    size_t min_items;                      /* so many always fit, whatever their size; at least 1 */
};

struct queue_counts {
    size_t items;
    size_t size; /* in the unit of the capacity */
    uint64_t dropped;
};

struct queue;

/* The caller owns the result. */
struct queue *queue_create(struct queue_config config);
/* Frees the items too. Accepts NULL. */
void queue_destroy(struct queue *queue);
/* Releases those who wait. Later pushes are freed and not counted; what is queued stays. */
void queue_close(struct queue *queue);

/* Takes the item. Returns false if that was freed instead of queued. */
bool queue_push(struct queue *queue, void *item);
/* Gives back an item that could not be handled, as the oldest. Drops it if the queue is full. */
void queue_put_back(struct queue *queue, void *item);

/* Return false to stop a visit. */
typedef bool queue_callback(void *context, void *item);

/* The oldest item, which passes to the caller, or NULL. Never waits. */
void *queue_pop(struct queue *queue);
/* Lends each item to `visit`, oldest first. Returns false if that stopped the visit. */
bool queue_visit(struct queue *queue, queue_callback *visit, void *context);

struct queue_counts queue_get_counts(struct queue *queue);

#include "base/queue.h"

#include <glib.h>
#include <pthread.h>

struct queue {
    struct queue_config config;
    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    GQueue items;
    size_t size;
    uint64_t dropped;
    bool is_closed;
};

struct queue *queue_create(struct queue_config config)
{
    struct queue *queue = g_new0(struct queue, 1);
    queue->config = config;
    queue->config.min_items = MAX(config.min_items, 1);
    return queue;
}

void queue_destroy(struct queue *queue)
{
    if (queue)
        g_queue_clear_full(&queue->items, queue->config.free_item);
    g_free(queue);
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    queue->is_closed = true;
    pthread_cond_broadcast(&queue->has_room);
    pthread_mutex_unlock(&queue->mutex);
}

static size_t size_of(const struct queue *queue, const void *item)
{
    return queue->config.item_size ? queue->config.item_size(item) : 1;
}

static bool fits(const struct queue *queue, const void *item)
{
    return queue->items.length < queue->config.min_items ||
           queue->size + size_of(queue, item) <= queue->config.capacity;
}

static void *take_oldest(struct queue *queue)
{
    void *item = g_queue_pop_head(&queue->items);
    queue->size -= size_of(queue, item);
    pthread_cond_broadcast(&queue->has_room);
    return item;
}

static bool add_if_it_fits(struct queue *queue, void *item, void (*add)(GQueue *, void *))
{
    if (!fits(queue, item)) {
        queue->dropped++;
        queue->config.free_item(item);
        return false;
    }
    queue->size += size_of(queue, item);
    add(&queue->items, item);
    return true;
}

bool queue_push(struct queue *queue, void *item)
{
    pthread_mutex_lock(&queue->mutex);
    enum queue_overflow overflow = queue->config.overflow;
    while (!queue->is_closed && overflow != QUEUE_DROP_NEWEST && !fits(queue, item)) {
        if (overflow == QUEUE_WAIT) {
            pthread_cond_wait(&queue->has_room, &queue->mutex);
        } else {
            queue->config.free_item(take_oldest(queue));
            queue->dropped++;
        }
    }
    bool is_queued = false;
    if (queue->is_closed)
        queue->config.free_item(item);
    else
        is_queued = add_if_it_fits(queue, item, g_queue_push_tail);
    pthread_mutex_unlock(&queue->mutex);
    return is_queued;
}

void queue_put_back(struct queue *queue, void *item)
{
    pthread_mutex_lock(&queue->mutex);
    add_if_it_fits(queue, item, g_queue_push_head);
    pthread_mutex_unlock(&queue->mutex);
}

void *queue_pop(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    void *item = queue->items.head ? take_oldest(queue) : NULL;
    pthread_mutex_unlock(&queue->mutex);
    return item;
}

bool queue_visit(struct queue *queue, queue_callback *visit, void *context)
{
    pthread_mutex_lock(&queue->mutex);
    const GList *link = queue->items.head;
    while (link && visit(context, link->data))
        link = link->next;
    pthread_mutex_unlock(&queue->mutex);
    return link == NULL;
}

struct queue_counts queue_get_counts(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    struct queue_counts counts = {queue->items.length, queue->size, queue->dropped};
    pthread_mutex_unlock(&queue->mutex);
    return counts;
}

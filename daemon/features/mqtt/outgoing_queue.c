#include "features/mqtt/outgoing_queue.h"

#include <pthread.h>

#include "base/queue.h"

struct outgoing_queue {
    struct queue *waiting;
    GAsyncQueue *done; /* messages whose sender has yet to be told */

    pthread_mutex_t mutex;
    GQueue in_flight;
    GHashTable *retained; /* payloads by topic */
    GHashTable *unsent;   /* some of those topics */
    uint64_t sent, refused;
};

static struct mqtt_message *message_new(struct outgoing_queue *queue, const char *topic,
                                        GBytes *payload, bool is_retained)
{
    struct mqtt_message *message = g_new(struct mqtt_message, 1);
    *message =
        (struct mqtt_message){g_strdup(topic), g_bytes_ref(payload), is_retained, .queue = queue};
    return message;
}

/* May run under a lock, so the sender is told later. */
static void message_free(void *data)
{
    struct mqtt_message *message = data;
    g_free(message->topic);
    g_bytes_unref(message->payload);
    if (message->on_done)
        g_async_queue_push(message->queue->done, message);
    else
        g_free(message);
}

static size_t message_weight(const void *data)
{
    return 1 + g_bytes_get_size(((const struct mqtt_message *)data)->payload) / 16384;
}

struct outgoing_queue *outgoing_queue_create(void)
{
    struct outgoing_queue *queue = g_new(struct outgoing_queue, 1);
    *queue = (struct outgoing_queue){
        .waiting = queue_create((struct queue_config){OUTGOING_QUEUE_MAX_WAITING, QUEUE_DROP_OLDEST,
                                                      message_free, .item_size = message_weight}),
        .done = g_async_queue_new_full(g_free),
        .retained =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .unsent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return queue;
}

void outgoing_queue_destroy(struct outgoing_queue *queue)
{
    queue_destroy(queue->waiting);
    g_queue_clear_full(&queue->in_flight, message_free);
    g_async_queue_unref(queue->done);
    g_hash_table_unref(queue->unsent);
    g_hash_table_unref(queue->retained);
    g_free(queue);
}

bool outgoing_queue_put(struct outgoing_queue *queue, const struct mqtt_outgoing *outgoing)
{
    g_autoptr(GBytes) payload = g_bytes_new(outgoing->payload, outgoing->size);
    if (outgoing->delivery != MQTT_RETAINED) {
        struct mqtt_message *message = message_new(queue, outgoing->topic, payload, false);
        message->on_done = outgoing->on_done;
        message->context = outgoing->context;
        message->tag = outgoing->tag;
        return queue_push(queue->waiting, message);
    }
    pthread_mutex_lock(&queue->mutex);
    const GBytes *before = g_hash_table_lookup(queue->retained, outgoing->topic);
    bool is_new = !before || !g_bytes_equal(before, payload);
    if (is_new) {
        g_hash_table_insert(queue->retained, g_strdup(outgoing->topic), g_bytes_ref(payload));
        g_hash_table_add(queue->unsent, g_strdup(outgoing->topic));
    }
    pthread_mutex_unlock(&queue->mutex);
    return is_new;
}

static struct mqtt_message *pop_next(struct outgoing_queue *queue)
{
    GHashTableIter topics;
    void *topic = NULL;
    g_hash_table_iter_init(&topics, queue->unsent);
    if (!g_hash_table_iter_next(&topics, &topic, NULL))
        return queue_pop(queue->waiting);
    struct mqtt_message *message =
        message_new(queue, topic, g_hash_table_lookup(queue->retained, topic), true);
    g_hash_table_iter_remove(&topics);
    return message;
}

struct mqtt_message *outgoing_queue_take(struct outgoing_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    struct mqtt_message *message =
        queue->in_flight.length < OUTGOING_QUEUE_MAX_IN_FLIGHT ? pop_next(queue) : NULL;
    if (message)
        g_queue_push_tail(&queue->in_flight, message);
    pthread_mutex_unlock(&queue->mutex);
    return message;
}

char *outgoing_queue_on_ack(struct outgoing_queue *queue, int id, bool is_taken)
{
    char *refused_topic = NULL;
    pthread_mutex_lock(&queue->mutex);
    for (GList *link = queue->in_flight.head; link; link = link->next) {
        struct mqtt_message *message = link->data;
        if (message->id != id)
            continue;
        queue->sent += is_taken && !message->is_retained;
        queue->refused += !is_taken && !message->is_retained;
        message->is_taken = is_taken;
        if (!is_taken)
            refused_topic = g_steal_pointer(&message->topic);
        message_free(message);
        g_queue_delete_link(&queue->in_flight, link);
        break;
    }
    pthread_mutex_unlock(&queue->mutex);
    return refused_topic;
}

void outgoing_queue_report(struct outgoing_queue *queue)
{
    for (struct mqtt_message *message; (message = g_async_queue_try_pop(queue->done));) {
        message->on_done(message->context, message->tag, message->is_taken);
        g_free(message);
    }
}

static void mark_unsent(void *topic, void *payload G_GNUC_UNUSED, void *unsent)
{
    g_hash_table_add(unsent, g_strdup(topic));
}

void outgoing_queue_repeat_retained(struct outgoing_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    g_hash_table_foreach(queue->retained, mark_unsent, queue->unsent);
    pthread_mutex_unlock(&queue->mutex);
}

void outgoing_queue_requeue(struct outgoing_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    for (struct mqtt_message *message; (message = g_queue_pop_tail(&queue->in_flight));) {
        if (message->is_retained)
            message_free(message);
        else
            queue_put_back(queue->waiting, message);
    }
    pthread_mutex_unlock(&queue->mutex);
    outgoing_queue_repeat_retained(queue);
}

bool outgoing_queue_is_empty(struct outgoing_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    size_t unacknowledged = queue->in_flight.length + g_hash_table_size(queue->unsent);
    pthread_mutex_unlock(&queue->mutex);
    return unacknowledged + queue_get_counts(queue->waiting).items == 0;
}

struct outgoing_queue_counts outgoing_queue_get_counts(struct outgoing_queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    struct queue_counts waiting = queue_get_counts(queue->waiting);
    struct outgoing_queue_counts counts = {queue->sent, waiting.items,
                                           waiting.dropped + queue->refused};
    for (const GList *link = queue->in_flight.head; link; link = link->next)
        counts.queued += !((const struct mqtt_message *)link->data)->is_retained;
    pthread_mutex_unlock(&queue->mutex);
    return counts;
}

#include "features/mqtt/outgoing_queue.h"

#include <glib.h>
#include <pthread.h>

#include "base/queue.h"

struct outgoing_queue {
    struct queue *waiting;

    pthread_mutex_t mutex;
    GQueue in_flight;
    GHashTable *retained; /* payloads by topic */
    GHashTable *unsent;   /* some of those topics */
    uint64_t sent;
};

static struct mqtt_message *message_new(const char *topic, const char *payload, bool is_retained)
{
    struct mqtt_message *message = g_new(struct mqtt_message, 1);
    *message = (struct mqtt_message){g_strdup(topic), g_strdup(payload), is_retained, 0};
    return message;
}

static void message_free(void *data)
{
    struct mqtt_message *message = data;
    g_free(message->topic);
    g_free(message->payload);
    g_free(message);
}

struct outgoing_queue *outgoing_queue_create(void)
{
    struct outgoing_queue *queue = g_new(struct outgoing_queue, 1);
    *queue = (struct outgoing_queue){
        .waiting = queue_create((struct queue_config){OUTGOING_QUEUE_MAX_WAITING, QUEUE_DROP_OLDEST,
                                                      .free_item = message_free}),
        .retained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .unsent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return queue;
}

void outgoing_queue_destroy(struct outgoing_queue *queue)
{
    queue_destroy(queue->waiting);
    g_queue_clear_full(&queue->in_flight, message_free);
    g_hash_table_unref(queue->unsent);
    g_hash_table_unref(queue->retained);
    g_free(queue);
}

bool outgoing_queue_put(struct outgoing_queue *queue, const char *topic, const char *payload,
                        bool is_retained)
{
    if (!is_retained)
        return queue_push(queue->waiting, message_new(topic, payload, false));
    pthread_mutex_lock(&queue->mutex);
    bool is_new = g_strcmp0(g_hash_table_lookup(queue->retained, topic), payload) != 0;
    if (is_new) {
        g_hash_table_insert(queue->retained, g_strdup(topic), g_strdup(payload));
        g_hash_table_add(queue->unsent, g_strdup(topic));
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
        message_new(topic, g_hash_table_lookup(queue->retained, topic), true);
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

void outgoing_queue_on_ack(struct outgoing_queue *queue, int id)
{
    pthread_mutex_lock(&queue->mutex);
    for (GList *link = queue->in_flight.head; link; link = link->next) {
        struct mqtt_message *message = link->data;
        if (message->id != id)
            continue;
        queue->sent += !message->is_retained;
        message_free(message);
        g_queue_delete_link(&queue->in_flight, link);
        break;
    }
    pthread_mutex_unlock(&queue->mutex);
}

static void mark_unsent(void *topic, void *payload G_GNUC_UNUSED, void *unsent)
{
    g_hash_table_add(unsent, g_strdup(topic));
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
    g_hash_table_foreach(queue->retained, mark_unsent, queue->unsent);
    pthread_mutex_unlock(&queue->mutex);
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
    struct outgoing_queue_counts counts = {queue->sent, waiting.items, waiting.dropped};
    for (const GList *link = queue->in_flight.head; link; link = link->next)
        counts.queued += !((const struct mqtt_message *)link->data)->is_retained;
    pthread_mutex_unlock(&queue->mutex);
    return counts;
}

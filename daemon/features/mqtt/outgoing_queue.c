#include "features/mqtt/outgoing_queue.h"

#include <glib.h>
#include <pthread.h>

struct outgoing_queue {
    pthread_mutex_t mutex;
    GQueue waiting, in_flight;
    GHashTable *retained; /* payloads by topic */
    GHashTable *unsent;   /* some of those topics */
    struct outgoing_queue_counts counts;
};

static struct outgoing_queue_message *message_new(const char *topic, const char *payload,
                                                  bool is_retained)
{
    struct outgoing_queue_message *message = g_new(struct outgoing_queue_message, 1);
    *message = (struct outgoing_queue_message){g_strdup(topic), g_strdup(payload), is_retained, 0};
    return message;
}

static void message_free(void *data)
{
    struct outgoing_queue_message *message = data;
    g_free(message->topic);
    g_free(message->payload);
    g_free(message);
}

struct outgoing_queue *outgoing_queue_create(void)
{
    struct outgoing_queue *bag = g_new(struct outgoing_queue, 1);
    *bag = (struct outgoing_queue){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .retained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .unsent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return bag;
}

void outgoing_queue_destroy(struct outgoing_queue *bag)
{
    g_queue_clear_full(&bag->waiting, message_free);
    g_queue_clear_full(&bag->in_flight, message_free);
    g_hash_table_unref(bag->unsent);
    g_hash_table_unref(bag->retained);
    g_free(bag);
}

bool outgoing_queue_put(struct outgoing_queue *bag, const char *topic, const char *payload,
                        bool is_retained)
{
    pthread_mutex_lock(&bag->mutex);
    bool is_news = !is_retained || g_strcmp0(g_hash_table_lookup(bag->retained, topic), payload);
    if (!is_retained) {
        g_queue_push_tail(&bag->waiting, message_new(topic, payload, false));
        bag->counts.queued++;
    } else if (is_news) {
        g_hash_table_insert(bag->retained, g_strdup(topic), g_strdup(payload));
        g_hash_table_add(bag->unsent, g_strdup(topic));
    }
    for (; bag->counts.queued > OUTGOING_QUEUE_MAX_WAITING;
         bag->counts.queued--, bag->counts.dropped++)
        message_free(g_queue_pop_head(&bag->waiting));
    pthread_mutex_unlock(&bag->mutex);
    return is_news;
}

static struct outgoing_queue_message *pop_next(struct outgoing_queue *bag)
{
    GHashTableIter topics;
    void *topic = NULL;
    g_hash_table_iter_init(&topics, bag->unsent);
    if (!g_hash_table_iter_next(&topics, &topic, NULL))
        return g_queue_pop_head(&bag->waiting);
    struct outgoing_queue_message *message =
        message_new(topic, g_hash_table_lookup(bag->retained, topic), true);
    g_hash_table_iter_remove(&topics);
    return message;
}

struct outgoing_queue_message *outgoing_queue_take(struct outgoing_queue *bag)
{
    pthread_mutex_lock(&bag->mutex);
    struct outgoing_queue_message *message =
        bag->in_flight.length < OUTGOING_QUEUE_MAX_IN_FLIGHT ? pop_next(bag) : NULL;
    if (message)
        g_queue_push_tail(&bag->in_flight, message);
    pthread_mutex_unlock(&bag->mutex);
    return message;
}

void outgoing_queue_on_receipt(struct outgoing_queue *bag, int id)
{
    pthread_mutex_lock(&bag->mutex);
    for (GList *link = bag->in_flight.head; link; link = link->next) {
        struct outgoing_queue_message *message = link->data;
        if (message->id != id)
            continue;
        bag->counts.sent += !message->is_retained;
        bag->counts.queued -= !message->is_retained;
        message_free(message);
        g_queue_delete_link(&bag->in_flight, link);
        break;
    }
    pthread_mutex_unlock(&bag->mutex);
}

static void mark_unsent(void *topic, void *payload G_GNUC_UNUSED, void *unsent)
{
    g_hash_table_add(unsent, g_strdup(topic));
}

void outgoing_queue_start_over(struct outgoing_queue *bag)
{
    pthread_mutex_lock(&bag->mutex);
    for (struct outgoing_queue_message *message; (message = g_queue_pop_tail(&bag->in_flight));) {
        if (message->is_retained)
            message_free(message);
        else
            g_queue_push_head(&bag->waiting, message);
    }
    g_hash_table_foreach(bag->retained, mark_unsent, bag->unsent);
    pthread_mutex_unlock(&bag->mutex);
}

bool outgoing_queue_is_empty(struct outgoing_queue *bag)
{
    pthread_mutex_lock(&bag->mutex);
    bool is_empty =
        bag->waiting.length + bag->in_flight.length + g_hash_table_size(bag->unsent) == 0;
    pthread_mutex_unlock(&bag->mutex);
    return is_empty;
}

struct outgoing_queue_counts outgoing_queue_get_counts(struct outgoing_queue *bag)
{
    pthread_mutex_lock(&bag->mutex);
    struct outgoing_queue_counts counts = bag->counts;
    pthread_mutex_unlock(&bag->mutex);
    return counts;
}

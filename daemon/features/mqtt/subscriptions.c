#include "features/mqtt/subscriptions.h"

#include <glib.h>
#include <mqtt_protocol.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    MUTE_S = 10,
    FLOOD_BYTES_PER_S = 16 << 20,
};

/* The broker keeps one subscription for each filter, so subscribers share it. */
struct filter {
    char *text;
    uint32_t id; /* comes back with each message, since filters that overlap each get a copy */
    GSList *members;
    bool is_due, is_reliable, is_joined;
    int message_id; /* of the request that awaits its answer, or 0 */
    struct {
        double end_s;
        size_t messages, bytes;
    } second;
    _Atomic double muted_until_s; /* monotonic; 0 before the first flood */
};

struct mqtt_subscription {
    struct mqtt_subscriber subscriber;
    struct filter *filter;
    bool is_removed; /* and freed by subscriptions_send, so that a callback may remove any */
};

struct subscriptions {
    pthread_mutex_t mutex; /* recursive, and held during callbacks */
    GPtrArray *filters;
    uint32_t last_id;
    bool has_changed;
    _Atomic uint64_t oversized;
};

static void filter_free(void *data)
{
    struct filter *filter = data;
    g_slist_free_full(filter->members, g_free);
    g_free(filter->text);
    g_free(filter);
}

struct subscriptions *subscriptions_create(void)
{
    struct subscriptions *list = g_new0(struct subscriptions, 1);
    list->filters = g_ptr_array_new_with_free_func(filter_free);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&list->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return list;
}

void subscriptions_destroy(struct subscriptions *list)
{
    g_ptr_array_unref(list->filters);
    pthread_mutex_destroy(&list->mutex);
    g_free(list);
}

static struct filter *filter_at(const struct subscriptions *list, guint index)
{
    return list->filters->pdata[index];
}

static struct filter *filter_named(struct subscriptions *list, const char *text)
{
    const uint32_t max_id = 268435455;
    for (guint i = 0; i < list->filters->len; i++)
        if (g_str_equal(filter_at(list, i)->text, text))
            return filter_at(list, i);
    struct filter *filter = g_new(struct filter, 1);
    list->last_id = list->last_id % max_id + 1;
    *filter = (struct filter){.text = g_strdup(text), .id = list->last_id};
    g_ptr_array_add(list->filters, filter);
    return filter;
}

struct mqtt_subscription *subscriptions_add(struct subscriptions *list,
                                            const struct mqtt_subscriber *subscriber)
{
    struct mqtt_subscription *subscription = g_new(struct mqtt_subscription, 1);
    pthread_mutex_lock(&list->mutex);
    struct filter *filter = filter_named(list, subscriber->filter);
    *subscription = (struct mqtt_subscription){*subscriber, filter, false};
    subscription->subscriber.filter = filter->text;
    filter->members = g_slist_prepend(filter->members, subscription);
    filter->is_reliable |= subscriber->is_reliable;
    /* Asking again makes the broker repeat what it retains, for the newcomer. */
    filter->is_due = list->has_changed = true;
    pthread_mutex_unlock(&list->mutex);
    return subscription;
}

void subscriptions_remove(struct subscriptions *list, struct mqtt_subscription *subscription)
{
    pthread_mutex_lock(&list->mutex);
    subscription->is_removed = list->has_changed = true;
    pthread_mutex_unlock(&list->mutex);
}

static bool is_muted(const struct filter *filter)
{
    return clock_monotonic_s() < filter->muted_until_s;
}

bool subscription_is_muted(const struct mqtt_subscription *subscription)
{
    return is_muted(subscription->filter);
}

uint64_t subscriptions_oversized(const struct subscriptions *list)
{
    return list->oversized;
}

bool subscriptions_restart(struct subscriptions *list)
{
    pthread_mutex_lock(&list->mutex);
    for (guint i = 0; i < list->filters->len; i++) {
        filter_at(list, i)->is_due = list->has_changed = true;
        filter_at(list, i)->is_joined = false;
        filter_at(list, i)->message_id = 0;
    }
    bool has_any = list->last_id > 0;
    pthread_mutex_unlock(&list->mutex);
    return has_any;
}

static void free_removed(struct filter *filter)
{
    for (GSList **link = &filter->members; *link;) {
        struct mqtt_subscription *member = (*link)->data;
        if (member->is_removed) {
            g_free(member);
            *link = g_slist_delete_link(*link, *link);
        } else {
            link = &(*link)->next;
        }
    }
}

static int subscribe(struct filter *filter, struct mosquitto *client)
{
    mosquitto_property *properties = NULL;
    mosquitto_property_add_varint(&properties, MQTT_PROP_SUBSCRIPTION_IDENTIFIER, filter->id);
    int result = mosquitto_subscribe_v5(client, &filter->message_id, filter->text,
                                        filter->is_reliable, 0, properties);
    mosquitto_property_free_all(&properties);
    filter->is_due = false;
    filter->is_joined = true;
    return result;
}

static int unsubscribe(struct filter *filter, struct mosquitto *client)
{
    bool was_joined = filter->is_joined;
    filter->is_joined = false;
    return was_joined ? mosquitto_unsubscribe(client, NULL, filter->text) : MOSQ_ERR_SUCCESS;
}

int subscriptions_send(struct subscriptions *list, struct mosquitto *client)
{
    int result = MOSQ_ERR_SUCCESS;
    pthread_mutex_lock(&list->mutex);
    guint count = list->has_changed ? list->filters->len : 0;
    list->has_changed = false;
    for (guint i = count; i-- > 0 && !result;) {
        struct filter *filter = filter_at(list, i);
        free_removed(filter);
        if (!filter->members) {
            result = unsubscribe(filter, client);
            g_ptr_array_remove_index(list->filters, i);
        } else if (filter->is_due && is_muted(filter)) {
            result = unsubscribe(filter, client);
            list->has_changed = true; /* until it may be joined again */
        } else if (filter->is_due) {
            result = subscribe(filter, client);
        }
    }
    pthread_mutex_unlock(&list->mutex);
    return result;
}

void subscriptions_on_ack(struct subscriptions *list, int message_id, bool is_granted)
{
    pthread_mutex_lock(&list->mutex);
    for (guint i = 0; i < list->filters->len; i++) {
        struct filter *filter = filter_at(list, i);
        if (filter->message_id != message_id)
            continue;
        filter->message_id = 0;
        if (!is_granted)
            log_warning("the MQTT broker refuses a subscription to %s", filter->text);
    }
    pthread_mutex_unlock(&list->mutex);
}

static void watch_for_flood(struct subscriptions *list, struct filter *filter, size_t bytes)
{
    double now_s = clock_monotonic_s();
    if (now_s > filter->second.end_s) {
        filter->second.end_s = now_s + 1;
        filter->second.messages = filter->second.bytes = 0;
    }
    filter->second.bytes += bytes;
    if (++filter->second.messages <= MQTT_FLOOD_MESSAGES_PER_S &&
        filter->second.bytes <= FLOOD_BYTES_PER_S)
        return;
    if (filter->muted_until_s == 0)
        log_warning("%s is flooded; it is left for %d s each time", filter->text, MUTE_S);
    filter->muted_until_s = now_s + MUTE_S;
    filter->is_due = list->has_changed = true;
}

static void deliver_to(struct subscriptions *list, struct filter *filter,
                       const struct mqtt_incoming *message)
{
    /* What is retained comes all at once, and only once. */
    if (!message->is_retained && !is_muted(filter))
        watch_for_flood(list, filter, message->size);
    if (is_muted(filter))
        return;
    bool matches = false;
    mosquitto_topic_matches_sub(filter->text, message->topic, &matches);
    for (const GSList *link = filter->members; link && matches; link = link->next) {
        const struct mqtt_subscription *member = link->data;
        if (member->is_removed)
            continue;
        if (message->size > member->subscriber.max_bytes)
            list->oversized++;
        else
            member->subscriber.on_message(member->subscriber.context, message);
    }
}

void subscriptions_deliver(struct subscriptions *list, const struct mosquitto_message *message,
                           const mosquitto_property *properties)
{
    const struct mqtt_incoming incoming = {message->topic, message->payload ? message->payload : "",
                                           (size_t)message->payloadlen, message->retain};
    pthread_mutex_lock(&list->mutex);
    uint32_t id = 0;
    for (bool is_next = false; (properties = mosquitto_property_read_varint(
                                    properties, MQTT_PROP_SUBSCRIPTION_IDENTIFIER, &id, is_next));
         is_next = true)
        for (guint i = 0; i < list->filters->len; i++)
            if (filter_at(list, i)->id == id)
                deliver_to(list, filter_at(list, i), &incoming);
    pthread_mutex_unlock(&list->mutex);
}

#include "features/alerts/home_assistant/home_assistant.h"

#include "base/queue.h"
#include "features/alerts/home_assistant/devices.h"

enum {
    MAX_CONFIG_BYTES = 8192,
    MAX_FOUND_TOPICS = 10000,
};

struct home_assistant {
    struct publisher *publisher;
    struct inventory *inventory;
    struct device_names names;
    bool has_messages;
    GHashTable *devices; /* for each emitter's id, the set of its topics that the broker holds */

    struct mqtt_subscription *own_configs;
    struct queue *found; /* topics that it has given, for the loop */
    uv_async_t wake;
};

/* An empty payload deletes the retained message, and for a config the entity. */
static void publish(void *topic, void *payload, void *context)
{
    const struct home_assistant *home = context;
    publisher_put(home->publisher, &(struct mqtt_outgoing){topic, payload, strlen(payload),
                                                           .delivery = MQTT_RETAINED});
}

static void withdraw(void *topic, void *unused G_GNUC_UNUSED, void *home)
{
    publish(topic, "", home);
}

static GHashTable *topics_of(struct home_assistant *home, uint64_t id)
{
    GHashTable *topics = g_hash_table_lookup(home->devices, &id);
    if (!topics) {
        topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_add(topics, device_state_topic(&home->names, id));
        g_hash_table_insert(home->devices, g_memdup2(&id, sizeof id), topics);
    }
    return topics;
}

static void remember(void *topic, void *payload G_GNUC_UNUSED, void *topics)
{
    g_hash_table_add(topics, g_strdup(topic));
}

/* An entity stays while its device does, even if the latest values lack its field. */
static void update(struct home_assistant *home, uint64_t id)
{
    g_autoptr(cJSON) emitter = inventory_get(home->inventory, id, EMITTER_PRIVATE | EMITTER_DETAIL);
    /* The id of one that was merged gives another. */
    if (cJSON_IsString(cJSON_GetObjectItem(emitter, "name")) &&
        cJSON_GetObjectItem(emitter, "id")->valuedouble == (double)id) {
        g_autoptr(GHashTable) messages =
            device_of_emitter(&home->names, emitter, home->has_messages);
        g_hash_table_foreach(messages, publish, home);
        g_hash_table_foreach(messages, remember, topics_of(home, id));
    } else if (g_hash_table_contains(home->devices, &id)) {
        g_hash_table_foreach(topics_of(home, id), withdraw, home);
        g_hash_table_remove(home->devices, &id);
    }
}

static void update_named(struct home_assistant *home)
{
    struct inventory_filter filter = inventory_filter_all();
    filter.is_named = true;
    g_autoptr(cJSON) named = inventory_list(home->inventory, &filter, 0);
    for (const cJSON *emitter = named->child; emitter; emitter = emitter->next)
        update(home, (uint64_t)cJSON_GetObjectItem(emitter, "id")->valuedouble);
}

void home_assistant_on_notice(struct home_assistant *home, const struct emitter_notice *notice)
{
    if (notice->type == EMITTER_CHANGED || notice->is_named ||
        g_hash_table_contains(home->devices, &notice->id))
        update(home, notice->id);
}

void home_assistant_show_messages(struct home_assistant *home, bool has_messages)
{
    if (home->has_messages == has_messages)
        return;
    home->has_messages = has_messages;
    update_named(home);
}

/* ---- What the broker holds from before. A removal may have been cut off by a restart. ---- */

static void on_config(void *context, const struct mqtt_incoming *message)
{
    struct home_assistant *home = context;
    if (message->is_retained && message->size > 0 &&
        queue_push(home->found, g_strdup(message->topic)))
        uv_async_send(&home->wake);
}

static void on_found(uv_async_t *wake)
{
    struct home_assistant *home = wake->data;
    for (char *topic; (topic = queue_pop(home->found));) {
        uint64_t id = device_emitter_of(topic);
        if (!id)
            g_free(topic);
        else if (g_hash_table_add(topics_of(home, id), topic))
            update(home, id);
    }
}

static void on_birth(void *publisher, const struct mqtt_incoming *message)
{
    if (!message->is_retained && g_str_equal(message->payload, "online"))
        publisher_repeat_retained(publisher);
}

struct mqtt_subscription *home_assistant_watch_birth(struct publisher *publisher)
{
    return publisher_subscribe(publisher,
                               &(struct mqtt_subscriber){DISCOVERY_PREFIX "/status", 64, true,
                                                         on_birth, .context = publisher});
}

struct home_assistant *home_assistant_open(uv_loop_t *loop, struct publisher *publisher,
                                           const char *receiver, struct inventory *inventory,
                                           bool has_messages)
{
    const struct mqtt_broker *broker = publisher_broker(publisher);
    struct home_assistant *home = g_new(struct home_assistant, 1);
    *home =
        (struct home_assistant){publisher,
                                inventory,
                                device_names_create(broker->prefix, broker->status_topic, receiver),
                                has_messages,
                                g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                                      (GDestroyNotify)g_hash_table_unref),
                                .found = queue_create((struct queue_config){
                                    MAX_FOUND_TOPICS, QUEUE_DROP_NEWEST, .free_item = g_free})};
    uv_async_init(loop, &home->wake, on_found);
    home->wake.data = home;

    g_autoptr(GHashTable) messages = device_of_receiver(&home->names);
    g_hash_table_foreach(messages, publish, home);
    update_named(home);
    g_autofree char *filter = g_strdup_printf(DISCOVERY_PREFIX "/+/%s/+/config", home->names.node);
    home->own_configs =
        publisher_subscribe(publisher, &(struct mqtt_subscriber){filter, MAX_CONFIG_BYTES, false,
                                                                 on_config, .context = home});
    return home;
}

static void on_closed(uv_handle_t *wake)
{
    struct home_assistant *home = wake->data;
    queue_destroy(home->found);
    g_hash_table_unref(home->devices);
    device_names_clear(&home->names);
    g_free(home);
}

void home_assistant_close(struct home_assistant *home)
{
    publisher_unsubscribe(home->publisher, home->own_configs);
    uv_close((uv_handle_t *)&home->wake, on_closed);
}

#include "features/stream/viewer_list.h"

#include "app/describe.h"
#include "features/stream/viewer.h"
#include "http/address_counter.h"
#include "http/reply.h"

/* The viewers of one receiver. */
struct room {
    struct viewer_list *viewer_list;
    struct dispatcher *dispatcher;
    struct subscriber listener;
    struct broadcasts *broadcasts;
    GQueue members;
    uint64_t lists_edition;                    /* that the members have */
    struct websocket_message *config, *status; /* made when first needed after each change */
};

struct member {
    struct room *room;
    struct auth_client client;
    struct viewer *viewer; /* NULL until the handshake is done */
    struct websocket *socket;
    GList link;
};

struct viewer_list {
    struct receiver_list *receivers;
    GHashTable *rooms; /* by hub */
    GHashTable *by_address;
    unsigned size;
    double work;
};

/* The caller owns the result. */
static struct websocket_message *make_config_message(const struct room *room, bool has_lists)
{
    cJSON *config = receiver_list_config_json(room->viewer_list->receivers, false);
    if (!has_lists) {
        cJSON_DeleteItemFromObjectCaseSensitive(config, "bookmarks");
        cJSON_DeleteItemFromObjectCaseSensitive(config, "band_plan");
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "type", "config");
    cJSON_AddItemToObject(json, "config", config);
    cJSON_AddItemToObject(json, "capabilities", describe_capabilities(room->dispatcher));
    return reply_message(json);
}

static struct websocket_message *config_message(struct room *room)
{
    if (!room->config)
        room->config = make_config_message(room, true);
    return room->config;
}

static struct websocket_message *status_message(struct room *room)
{
    if (!room->status) {
        cJSON *json = describe_state(dispatcher_status(room->dispatcher), false);
        cJSON_AddStringToObject(json, "type", "status");
        room->status = reply_message(json);
    }
    return room->status;
}

static void tell_settings(struct room *room)
{
    g_clear_pointer(&room->config, websocket_message_unref);
    uint64_t edition = receiver_list_lists_edition(room->viewer_list->receivers);
    struct websocket_message *message = make_config_message(room, edition != room->lists_edition);
    room->lists_edition = edition;
    for (GList *link = room->members.head; link; link = link->next) {
        struct member *member = link->data;
        websocket_send(member->socket, message);
        viewer_follow_settings(member->viewer);
    }
    websocket_message_unref(message);
}

static void tell_status(struct room *room)
{
    g_clear_pointer(&room->status, websocket_message_unref);
    for (GList *link = room->members.head; link; link = link->next)
        websocket_send(((struct member *)link->data)->socket, status_message(room));
}

static void on_change(void *context, unsigned changes)
{
    if (changes & CHANGE_SETTINGS)
        tell_settings(context);
    if (changes & (CHANGE_STATUS | CHANGE_SWEEP))
        tell_status(context);
}

static void room_free(void *data)
{
    struct room *room = data;
    dispatcher_unsubscribe(&room->listener);
    broadcasts_destroy(room->broadcasts);
    websocket_message_unref(room->config);
    websocket_message_unref(room->status);
    g_free(room);
}

struct viewer_list *viewer_list_create(uv_loop_t *loop, struct receiver_list *receivers)
{
    struct viewer_list *viewer_list = g_new(struct viewer_list, 1);
    *viewer_list = (struct viewer_list){.receivers = receivers,
                                        .rooms = g_hash_table_new_full(NULL, NULL, NULL, room_free),
                                        .by_address = address_counter_new()};
    for (size_t i = 0; i < receiver_list_settings(receivers)->receiver_count; i++) {
        struct dispatcher *dispatcher = receiver_list_dispatcher(receivers, i);
        struct room *room = g_new(struct room, 1);
        *room =
            (struct room){.viewer_list = viewer_list,
                          .dispatcher = dispatcher,
                          .lists_edition = receiver_list_lists_edition(receivers),
                          .listener = {.on_change = on_change, .context = room},
                          .broadcasts = broadcasts_create(loop, dispatcher, &viewer_list->work)};
        dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &room->listener);
        g_hash_table_insert(viewer_list->rooms, dispatcher, room);
    }
    return viewer_list;
}

void viewer_list_destroy(struct viewer_list *viewer_list)
{
    g_hash_table_unref(viewer_list->rooms);
    g_hash_table_unref(viewer_list->by_address);
    g_free(viewer_list);
}

bool viewer_list_has_room(const struct viewer_list *viewer_list, const struct auth_client *client,
                          struct error *err)
{
    const struct settings *settings = receiver_list_settings(viewer_list->receivers);
    if (viewer_list->size >= settings->max_viewers)
        return error_set(err, ERROR_LIMIT, "this server is full: max_viewers is %u",
                         settings->max_viewers);
    if (!client->is_direct_loopback &&
        address_counter_get(viewer_list->by_address, client->address) >=
            settings->max_viewers_per_address)
        return error_set(err, ERROR_LIMIT,
                         "too many viewers from your address: max_viewers_per_address is %u",
                         settings->max_viewers_per_address);
    return true;
}

void *viewer_list_admit(struct viewer_list *viewer_list, struct dispatcher *dispatcher,
                        const struct auth_client *client, struct error *err)
{
    if (!viewer_list_has_room(viewer_list, client, err))
        return NULL;
    viewer_list->size++;
    address_counter_add(viewer_list->by_address, client->address, 1);
    struct member *member = g_new(struct member, 1);
    *member = (struct member){.room = g_hash_table_lookup(viewer_list->rooms, dispatcher),
                              .client = *client,
                              .link.data = member};
    return member;
}

void viewer_list_on_open(void *owner, struct websocket *socket)
{
    struct member *member = owner;
    struct room *room = member->room;
    member->socket = socket;
    member->viewer =
        viewer_create(socket, room->dispatcher, room->broadcasts,
                      receiver_list_settings(room->viewer_list->receivers)->max_messages_per_s);
    g_queue_push_tail_link(&room->members, &member->link);
    websocket_send(socket, config_message(room));
    websocket_send(socket, status_message(room));
    viewer_catch_up(member->viewer);
}

void viewer_list_on_message(void *owner, const char *bytes, size_t size, bool is_text)
{
    struct member *member = owner;
    viewer_receive(member->viewer, bytes, size, is_text);
}

void viewer_list_on_close(void *owner)
{
    struct member *member = owner;
    struct viewer_list *viewer_list = member->room->viewer_list;
    if (member->viewer) {
        g_queue_unlink(&member->room->members, &member->link);
        viewer_destroy(member->viewer);
    }
    viewer_list->size--;
    address_counter_add(viewer_list->by_address, member->client.address, -1);
    g_free(member);
}

void viewer_list_dismiss(struct viewer_list *viewer_list, const char *reason)
{
    for (size_t i = 0; i < receiver_list_settings(viewer_list->receivers)->receiver_count; i++) {
        struct room *room = g_hash_table_lookup(
            viewer_list->rooms, receiver_list_dispatcher(viewer_list->receivers, i));
        for (GList *link = room->members.head; link; link = link->next)
            websocket_close(((struct member *)link->data)->socket, HTTP_CLOSE_POLICY, reason);
    }
}

size_t viewer_list_offer(struct viewer_list *viewer_list, const struct dispatcher *dispatcher,
                         cJSON *json)
{
    const struct room *room = g_hash_table_lookup(viewer_list->rooms, dispatcher);
    struct websocket_message *message = reply_message(json);
    size_t missed = 0;
    for (GList *link = room->members.head; link; link = link->next)
        missed += !websocket_offer(((struct member *)link->data)->socket, message);
    websocket_message_unref(message);
    return missed;
}

unsigned viewer_list_size(const struct viewer_list *viewer_list)
{
    return viewer_list->size;
}

uint64_t viewer_list_frames_skipped(const struct viewer_list *viewer_list,
                                    const struct dispatcher *dispatcher)
{
    const struct room *room = g_hash_table_lookup(viewer_list->rooms, dispatcher);
    return broadcasts_skipped(room->broadcasts);
}

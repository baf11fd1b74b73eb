#include "features/stream/viewer_list.h"

#include "app/describe.h"
#include "features/stream/viewer.h"
#include "http/address_counter.h"
#include "http/reply.h"

/* The viewers of one receiver. */
struct room {
    struct audience *audience;
    struct hub *hub;
    struct hub_listener listener;
    struct broadcasts *broadcasts;
    GQueue members;
    uint64_t lists_edition;              /* that the members have */
    struct net_message *config, *status; /* made when first needed after each change */
};

struct member {
    struct room *room;
    struct guard_client client;
    struct viewer *viewer; /* NULL until the handshake is done */
    struct net_socket *socket;
    GList link;
};

struct audience {
    struct station *station;
    GHashTable *rooms; /* by hub */
    GHashTable *by_address;
    unsigned size;
    double work;
};

/* The caller owns the result. */
static struct net_message *make_config_message(const struct room *room, bool has_lists)
{
    cJSON *config = station_config_json(room->audience->station, false);
    if (!has_lists) {
        cJSON_DeleteItemFromObjectCaseSensitive(config, "bookmarks");
        cJSON_DeleteItemFromObjectCaseSensitive(config, "band_plan");
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "type", "config");
    cJSON_AddItemToObject(json, "config", config);
    cJSON_AddItemToObject(json, "capabilities", describe_capabilities(room->hub));
    return reply_message(json);
}

static struct net_message *config_message(struct room *room)
{
    if (!room->config)
        room->config = make_config_message(room, true);
    return room->config;
}

static struct net_message *status_message(struct room *room)
{
    if (!room->status) {
        cJSON *json = describe_state(hub_status(room->hub), false);
        cJSON_AddStringToObject(json, "type", "status");
        room->status = reply_message(json);
    }
    return room->status;
}

static void tell_settings(struct room *room)
{
    g_clear_pointer(&room->config, net_message_unref);
    uint64_t edition = station_lists_edition(room->audience->station);
    struct net_message *message = make_config_message(room, edition != room->lists_edition);
    room->lists_edition = edition;
    for (GList *link = room->members.head; link; link = link->next) {
        struct member *member = link->data;
        net_socket_send(member->socket, message);
        viewer_follow_settings(member->viewer);
    }
    net_message_unref(message);
}

static void tell_status(struct room *room)
{
    g_clear_pointer(&room->status, net_message_unref);
    for (GList *link = room->members.head; link; link = link->next)
        net_socket_send(((struct member *)link->data)->socket, status_message(room));
}

static void on_news(void *context, unsigned news)
{
    if (news & HUB_SETTINGS)
        tell_settings(context);
    if (news & (HUB_STATUS | HUB_SWEEP))
        tell_status(context);
}

static void room_free(void *data)
{
    struct room *room = data;
    hub_unlisten(&room->listener);
    broadcasts_destroy(room->broadcasts);
    net_message_unref(room->config);
    net_message_unref(room->status);
    g_free(room);
}

struct audience *audience_create(uv_loop_t *loop, struct station *station)
{
    struct audience *audience = g_new(struct audience, 1);
    *audience = (struct audience){.station = station,
                                  .rooms = g_hash_table_new_full(NULL, NULL, NULL, room_free),
                                  .by_address = tally_new()};
    for (size_t i = 0; i < station_settings(station)->receiver_count; i++) {
        struct hub *hub = station_hub(station, i);
        struct room *room = g_new(struct room, 1);
        *room = (struct room){.audience = audience,
                              .hub = hub,
                              .lists_edition = station_lists_edition(station),
                              .listener = {.on_news = on_news, .context = room},
                              .broadcasts = broadcasts_create(loop, hub, &audience->work)};
        hub_listen(hub, LANE_MAIN, &room->listener);
        g_hash_table_insert(audience->rooms, hub, room);
    }
    return audience;
}

void audience_destroy(struct audience *audience)
{
    g_hash_table_unref(audience->rooms);
    g_hash_table_unref(audience->by_address);
    g_free(audience);
}

bool audience_has_room(const struct audience *audience, const struct guard_client *client,
                       struct error *err)
{
    const struct settings *settings = station_settings(audience->station);
    if (audience->size >= settings->max_viewers)
        return error_set(err, ERROR_LIMIT, "this server is full: max_viewers is %u",
                         settings->max_viewers);
    if (!client->is_direct_loopback &&
        tally_get(audience->by_address, client->address) >= settings->max_viewers_per_address)
        return error_set(err, ERROR_LIMIT,
                         "too many viewers from your address: max_viewers_per_address is %u",
                         settings->max_viewers_per_address);
    return true;
}

void *audience_admit(struct audience *audience, struct hub *hub, const struct guard_client *client,
                     struct error *err)
{
    if (!audience_has_room(audience, client, err))
        return NULL;
    audience->size++;
    tally_add(audience->by_address, client->address, 1);
    struct member *member = g_new(struct member, 1);
    *member = (struct member){
        .room = g_hash_table_lookup(audience->rooms, hub), .client = *client, .link.data = member};
    return member;
}

void audience_on_open(void *owner, struct net_socket *socket)
{
    struct member *member = owner;
    struct room *room = member->room;
    member->socket = socket;
    member->viewer = viewer_create(socket, room->hub, room->broadcasts,
                                   station_settings(room->audience->station)->max_messages_per_s);
    g_queue_push_tail_link(&room->members, &member->link);
    net_socket_send(socket, config_message(room));
    net_socket_send(socket, status_message(room));
    viewer_catch_up(member->viewer);
}

void audience_on_message(void *owner, const char *bytes, size_t size, bool is_text)
{
    struct member *member = owner;
    viewer_receive(member->viewer, bytes, size, is_text);
}

void audience_on_close(void *owner)
{
    struct member *member = owner;
    struct audience *audience = member->room->audience;
    if (member->viewer) {
        g_queue_unlink(&member->room->members, &member->link);
        viewer_destroy(member->viewer);
    }
    audience->size--;
    tally_add(audience->by_address, member->client.address, -1);
    g_free(member);
}

void audience_dismiss(struct audience *audience, const char *reason)
{
    for (size_t i = 0; i < station_settings(audience->station)->receiver_count; i++) {
        struct room *room = g_hash_table_lookup(audience->rooms, station_hub(audience->station, i));
        for (GList *link = room->members.head; link; link = link->next)
            net_socket_close(((struct member *)link->data)->socket, NET_CLOSE_POLICY, reason);
    }
}

size_t audience_offer(struct audience *audience, const struct hub *hub, cJSON *json)
{
    const struct room *room = g_hash_table_lookup(audience->rooms, hub);
    struct net_message *message = reply_message(json);
    size_t missed = 0;
    for (GList *link = room->members.head; link; link = link->next)
        missed += !net_socket_offer(((struct member *)link->data)->socket, message);
    net_message_unref(message);
    return missed;
}

unsigned audience_size(const struct audience *audience)
{
    return audience->size;
}

uint64_t audience_frames_skipped(const struct audience *audience, const struct hub *hub)
{
    const struct room *room = g_hash_table_lookup(audience->rooms, hub);
    return broadcasts_skipped(room->broadcasts);
}

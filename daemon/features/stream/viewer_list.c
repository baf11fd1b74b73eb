#include "features/stream/viewer_list.h"

#include "app/describe.h"
#include "features/stream/viewer.h"
#include "http/reply.h"

struct entry {
    struct viewer_list *list;
    struct claim *claim;
    struct websocket *socket; /* NULL until the handshake is done */
    struct viewer *viewer;
    GList link;
};

/* The caller owns the result. */
static struct websocket_message *make_config_message(const struct viewer_list *list, bool has_lists)
{
    cJSON *config = app_config_json(list->app, false);
    if (!has_lists) {
        cJSON_DeleteItemFromObjectCaseSensitive(config, "bookmarks");
        cJSON_DeleteItemFromObjectCaseSensitive(config, "band_plan");
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "type", "config");
    cJSON_AddItemToObject(json, "config", config);
    cJSON_AddItemToObject(json, "capabilities", describe_capabilities(list->dispatcher));
    return reply_message(json);
}

static struct websocket_message *status_message(struct viewer_list *list)
{
    if (!list->status) {
        cJSON *json = describe_state(dispatcher_status(list->dispatcher), false);
        cJSON_AddStringToObject(json, "type", "status");
        list->status = reply_message(json);
    }
    return list->status;
}

static void send_settings(struct viewer_list *list)
{
    g_clear_pointer(&list->config, websocket_message_unref);
    uint64_t version = list->app->lists_version;
    bool has_new_lists = version != list->lists_version;
    list->lists_version = version;
    if (list->viewers.length == 0)
        return;
    struct websocket_message *message = make_config_message(list, has_new_lists);
    for (GList *link = list->viewers.head; link; link = link->next) {
        struct entry *entry = link->data;
        websocket_send(entry->socket, message);
        viewer_follow_settings(entry->viewer);
    }
    websocket_message_unref(message);
}

static void leave_failed_streams(struct viewer_list *list)
{
    const struct error *errors = dispatcher_status(list->dispatcher)->stream_errors;
    for (enum fft_stream stream = FFT_STREAM_MAIN + 1; stream < FFT_STREAM_COUNT; stream++)
        for (GList *link = list->viewers.head; link && errors[stream].code; link = link->next)
            viewer_leave_failed_stream(((struct entry *)link->data)->viewer, stream);
}

void viewer_list_on_change(void *state, unsigned changes)
{
    struct viewer_list *list = state;
    if (changes & CHANGE_SETTINGS)
        send_settings(list);
    if (changes & CHANGE_TICK)
        leave_failed_streams(list);
    if (!(changes & (CHANGE_STATUS | CHANGE_SWEEP | CHANGE_LEVELS)))
        return;
    g_clear_pointer(&list->status, websocket_message_unref);
    for (GList *link = list->viewers.head; link; link = link->next)
        websocket_send(((struct entry *)link->data)->socket, status_message(list));
}

void viewer_list_init(struct viewer_list *list, const struct app *app,
                      struct dispatcher *dispatcher, double *work)
{
    *list = (struct viewer_list){.app = app,
                                 .dispatcher = dispatcher,
                                 .broadcasts = broadcasts_create(app->loop, dispatcher, work),
                                 .lists_version = app->lists_version};
}

void viewer_list_close(void *state)
{
    struct viewer_list *list = state;
    broadcasts_close(list->broadcasts);
    thumbnail_close(&list->thumbnail);
}

void viewer_list_clear(void *state)
{
    struct viewer_list *list = state;
    broadcasts_destroy(list->broadcasts);
    websocket_message_unref(list->config);
    websocket_message_unref(list->status);
}

void *viewer_list_admit(struct viewer_list *list, struct claim *claim)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){list, claim, .link.data = entry};
    return entry;
}

void viewer_list_on_open(void *owner, struct websocket *socket)
{
    struct entry *entry = owner;
    struct viewer_list *list = entry->list;
    entry->socket = socket;
    entry->viewer = viewer_create(list->app, socket, claim_is_owner(entry->claim), list->dispatcher,
                                  list->broadcasts);
    g_queue_push_tail_link(&list->viewers, &entry->link);
    if (!list->config)
        list->config = make_config_message(list, true);
    websocket_send(socket, list->config);
    websocket_send(socket, status_message(list));
    viewer_send_last_sweep(entry->viewer);
}

void viewer_list_on_message(void *owner, const char *bytes, size_t size, bool is_text)
{
    viewer_receive(((struct entry *)owner)->viewer, bytes, size, is_text);
}

void viewer_list_on_close(void *owner)
{
    g_autofree struct entry *entry = owner;
    if (entry->viewer) {
        g_queue_unlink(&entry->list->viewers, &entry->link);
        viewer_destroy(entry->viewer);
    }
    claim_release(entry->claim);
}

size_t viewer_list_offer(struct viewer_list *list, bool is_owner, const cJSON *json)
{
    struct websocket_message *message = NULL;
    size_t missed = 0;
    for (GList *link = list->viewers.head; link; link = link->next) {
        const struct entry *entry = link->data;
        if (claim_is_owner(entry->claim) != is_owner)
            continue;
        if (!message)
            message = reply_message(cJSON_Duplicate(json, true));
        missed += !websocket_offer(entry->socket, message);
    }
    websocket_message_unref(message);
    return missed;
}

#include "http/connection_list.h"

#include <unistd.h>

bool connection_list_leaves_room(const struct connection_list *list, size_t more_sockets,
                                 size_t streams)
{
    return descriptors_needed(list->websockets->open.length + more_sockets,
                              streams + MIN_CONNECTIONS) <= list->max_descriptors;
}

bool connection_list_is_full(const struct connection_list *list)
{
    return list->open.length >= MAX_CONNECTIONS ||
           descriptors_needed(list->websockets->open.length, list->open.length + 1) >
               list->max_descriptors;
}

static const char too_many[] = "the server has too many connections";

static bool evict_idle_connection(struct connection_list *list)
{
    for (GList *link = list->open.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (connection->phase != PHASE_HEAD && connection->phase != PHASE_LINGERING)
            continue;
        if (connection_has_partial_request(connection))
            connection_refuse(connection, 503, "busy", too_many);
        connection_close(connection);
        return true;
    }
    return false;
}

/* So little always fits into a socket that has sent nothing yet. */
static void refuse_newcomer(int fd)
{
    struct http_reply reply = response_error(503, "busy", too_many, NULL);
    g_autoptr(GBytes) body = reply.body;
    g_autoptr(GString) unsent = g_string_new(NULL);
    struct response response = {unsent, body, 0};
    response_add_head(&response, &reply, (int64_t)g_bytes_get_size(body), false);
    response_flush(&response, fd, NULL);
}

void connection_list_add(struct connection_list *list, int fd, const char *peer)
{
    bool has_room = !connection_list_is_full(list) || evict_idle_connection(list);
    if (!has_room && !list->requires_tls)
        refuse_newcomer(fd);
    if (has_room)
        connection_open(list, fd, peer);
    else
        close(fd);
}

void connection_list_revoke(struct connection_list *list, bool ends_all, const char *reason)
{
    for (GList *link = list->open.head, *next; link; link = next) {
        struct connection *connection = link->data;
        next = link->next;
        if (!ends_all && !connection->request.has_token)
            continue;
        if (connection->phase == PHASE_WAITING)
            connection_refuse(connection, 401, "unauthorized", reason);
        else if (connection->phase == PHASE_STREAMING)
            connection_close(connection);
    }
}

void connection_list_close(struct connection_list *list)
{
    while (list->open.head) {
        struct connection *connection = list->open.head->data;
        if (connection->phase == PHASE_COMPLETE || connection->phase == PHASE_WAITING)
            connection_refuse(connection, 503, "stopping", "the server is stopping");
        connection_close(connection);
    }
}

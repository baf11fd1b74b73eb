#include "http/streamed_reply.h"

#include <assert.h>

#include "http/connection_list.h"
#include "http/listener.h"

enum {
    MAX_UNSENT_BYTES = 512 * 1024 /* five seconds of plain audio */
};

bool http_has_room_for_pieces(const struct http_request *request)
{
    const struct connection_list *list = ((const struct connection *)request)->list;
    size_t streams = 1;
    for (const GList *link = list->open.head; link; link = link->next)
        streams += ((const struct connection *)link->data)->phase == PHASE_STREAMING;
    return streams <= MAX_CONNECTIONS / 2 && connection_list_leaves_room(list, 0, streams);
}

bool http_stream_begin(struct http_request *request, const struct http_reply *reply,
                       const struct http_pieces *pieces)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_WAITING && !reply->body);
    connection->keeps_alive = false;
    response_add_head(&connection->response, reply,
                      pieces->length_bytes > 0 ? (int64_t)pieces->length_bytes : -1, false);
    if (connection->head.omits_body) {
        connection_send_rest(connection);
        return false;
    }
    socket_limit_unsent(connection->fd);
    connection->callbacks = *pieces;
    connection->owes_room = pieces->on_room != NULL;
    connection_flush(connection);
    connection_watch_stream(connection);
    return true;
}

bool http_stream_offer(struct http_request *request, const void *bytes, size_t size)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_STREAMING);
    if (connection->response.unsent->len >= MAX_UNSENT_BYTES)
        return false;
    bool was_waiting = connection_awaits_room(connection);
    g_string_append_len(connection->response.unsent, bytes, (gssize)size);
    connection->owes_room = connection->callbacks.on_room != NULL;
    if (was_waiting)
        return true;
    connection_flush(connection);
    if (connection_awaits_room(connection))
        connection_watch_stream(connection);
    return true;
}

void http_stream_end(struct http_request *request)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_STREAMING);
    connection_send_rest(connection);
}

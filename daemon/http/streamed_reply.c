/* Pieces go straight to our own descriptor, with one system call each. */
#include <assert.h>
#include <errno.h>
#include <netinet/tcp.h>

#include "http/internal.h"

enum {
    MAX_UNSENT_BYTES = 512 * 1024 /* five seconds of plain sound */
};

/* Returns false if the socket is broken. */
static bool flush(struct connection *connection)
{
    GByteArray *unsent = connection->unsent;
    ssize_t sent =
        unsent->len > 0 ? send(connection->fd, unsent->data, unsent->len, MSG_NOSIGNAL) : 0;
    if (sent > 0)
        g_byte_array_remove_range(unsent, 0, (guint)sent);
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
}

bool pieces_on_writable(struct connection *connection)
{
    bool has_room = connection->unsent->len == 0 && connection->owes_room;
    if (!flush(connection))
        return false;
    if (has_room)
        connection->owes_room = false;
    connection_await_pieces(connection);
    if (has_room)
        connection->on_room(connection->abandon_context);
    return true;
}

bool http_stream_begin(struct http_request *request, const struct http_reply *reply,
                       const struct http_pieces *pieces)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_WAITING && !reply->body);
    g_autoptr(GString) head =
        reply_format_head(reply, pieces->length_bytes > 0 ? (int64_t)pieces->length_bytes : -1);
    int unsent_bytes = UNSENT_BYTES;
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes, sizeof unsent_bytes);
    connection->unsent = g_byte_array_new();
    connection->on_room = pieces->on_room;
    http_defer(request, pieces->on_abandon, pieces->context);
    connection_await_pieces(connection);
    http_stream_offer(request, head->str, head->len);
    if (connection->is_head)
        http_stream_end(request);
    return !connection->is_head;
}

bool http_stream_offer(struct http_request *request, const void *bytes, size_t size)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_STREAMING);
    if (connection->unsent->len >= MAX_UNSENT_BYTES)
        return false;
    bool was_waiting = connection->unsent->len > 0 || connection->owes_room;
    g_byte_array_append(connection->unsent, bytes, (guint)size);
    connection->owes_room = connection->on_room != NULL;
    if (was_waiting)
        return true;
    flush(connection); /* a broken socket keeps its bytes, and the watcher finds it */
    if (connection->unsent->len > 0 || connection->owes_room)
        connection_await_pieces(connection);
    return true;
}

void http_stream_end(struct http_request *request)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_STREAMING);
    connection->on_abandon = NULL;
    connection->reply_body = g_byte_array_free_to_bytes(g_steal_pointer(&connection->unsent));
    connection_await_reader(connection);
}

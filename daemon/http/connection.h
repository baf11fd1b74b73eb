/* HTTP connections, from accept until they close or become WebSockets. It implements request.h and
 * streamed_reply.h. Private to this folder. Loop thread. */
#pragma once

#include "http/websocket_list.h"

enum {
    MAX_CONNECTIONS = 1024, /* that are not WebSockets */
    MIN_CONNECTIONS = 16,   /* that WebSockets and streamed replies must leave room for */
};

/* For so many WebSockets and other connections. */
static inline size_t descriptors_needed(size_t sockets, size_t connections)
{
    return sockets + 2 * connections;
}

struct connection_list {
    uv_loop_t *loop;
    struct lws_vhost *vhost;
    const struct http_handlers *handlers;
    struct websocket_list *websockets;
    size_t max_body_bytes;
    size_t max_descriptors; /* for connections and WebSockets together */
    bool requires_tls;
    GQueue open; /* oldest request first */
};

struct connection;

bool connection_list_is_full(const struct connection_list *list);
/* Takes the descriptor. In a full list it takes the place of the oldest connection that has asked
 * for nothing, or else is refused. */
void connection_list_add(struct connection_list *list, int fd, const char *peer);
/* As http_server_revoke. */
void connection_list_revoke(struct connection_list *list, bool ends_all, const char *reason);
/* Answers the requests that wait with 503, and closes every connection. */
void connection_list_close(struct connection_list *list);

/* A callback of libwebsockets, whose opaque user data is the connection. Returns false to have it
 * hang up. */
bool connection_on_event(struct connection *connection, struct lws *wsi,
                         enum lws_callback_reasons reason, void *session, void *in, size_t size);

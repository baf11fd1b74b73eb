/* One HTTP connection, from accept until it closes or becomes a WebSocket. It implements request.h.
 * Private to this folder. Loop thread. */
#pragma once

#include <netinet/in.h>

#include "http/request_head.h"
#include "http/response.h"
#include "http/streamed_reply.h"
#include "http/websocket_list.h"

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

enum phase {
    PHASE_HEAD,      /* libwebsockets awaits or reads the headers */
    PHASE_BODY,      /* it reads the body */
    PHASE_COMPLETE,  /* the request goes to its handler once libwebsockets has returned */
    PHASE_WAITING,   /* a handler holds it */
    PHASE_UPGRADING, /* a handler accepted the handshake */
    PHASE_STREAMING, /* the handler still adds to the reply */
    PHASE_SENDING,   /* the rest of the reply is going out */
    PHASE_LINGERING, /* it has gone, and the client has yet to close */
};

struct connection {
    struct http_request request; /* first, so that a request leads to its connection */
    struct connection_list *list;
    GList link;
    enum phase phase;
    char peer[INET6_ADDRSTRLEN];
    int fd;
    struct lws *wsi; /* NULL while lingering */
    uv_poll_t watcher;
    uv_timer_t timer;
    bool is_idle; /* since its last reply, as far as the timer has seen */

    struct request_head head;
    GString *body;
    unsigned body_completions;
    bool keeps_alive;
    struct websocket_owner socket_owner;
    struct http_pieces callbacks; /* of the handler that holds the request */
    bool owes_room;               /* on_room is due once nothing is unsent */
    struct response response;
};

/* Takes the descriptor. The connection joins the list, and frees itself once it has closed. */
void connection_open(struct connection_list *list, int fd, const char *peer);
/* Not from within a callback of libwebsockets, unless it is detached. */
void connection_close(struct connection *connection);
/* Returns libwebsockets' side, which no longer leads here, or NULL. */
struct lws *connection_detach(struct connection *connection);
/* Sends no more, and closes when the client has, or after two seconds. */
void connection_linger(struct connection *connection);

bool connection_has_partial_request(const struct connection *connection);
/* The request goes to its handler once libwebsockets has returned. */
void connection_complete_request(struct connection *connection);
/* Answers in place of a handler, and closes afterwards. Returns false. */
bool connection_refuse(struct connection *connection, int status, const char *code,
                       const char *message);

/* Writes what the socket takes now. Returns false if that is broken. */
bool connection_flush(struct connection *connection);
/* The reply is whole, and its handler is no longer called. */
void connection_send_rest(struct connection *connection);
/* Both for a streamed reply. */
bool connection_awaits_room(const struct connection *connection);
void connection_watch_stream(struct connection *connection);

/* What this folder's files share.
 *
 * A connection carries one request. Its socket stays ours throughout, and libwebsockets works on a
 * duplicate from the end of the headers to the end of the reply. Ours serves for what the library
 * does not do: refusing a bad head, noticing a client that leaves while it waits, and taking in
 * unread input at the end, which would otherwise reset the connection and destroy the reply. */
#pragma once

#include <libwebsockets.h>

#include "http/head.h"
#include "http/listener.h"
#include "http/server.h"
#include "http/streamed_reply.h"

enum {
    REQUEST_TIMEOUT_MS = 5000,
    READER_TIMEOUT_MS = 60000,
    LINGER_MS = 2000,
    /* Bounds the stale frames that the kernel holds for a stalled client. */
    UNSENT_BYTES = 16384,
    SPARE_DESCRIPTORS = 8,
};

struct http_server {
    uv_loop_t *loop;
    struct http_handlers handlers;
    size_t max_message_bytes, max_body_bytes;
    size_t max_descriptors; /* that clients may hold */
    char address[LISTENER_ADDRESS_BYTES];
    int listener_fd;
    uv_poll_t listener;
    uv_timer_t accept_pause;
    struct lws_context *context;
    struct lws_vhost *vhost;
    int spare_fds[SPARE_DESCRIPTORS]; /* numbered below the context's own */
    size_t spare_count;
    GQueue connections, sockets, tunnels; /* oldest first */
    struct tls_identity *identity;        /* NULL for plain HTTP */
    GQueue due_handshakes;                /* of tunnels that wait for their turn */
    uv_idle_t handshake_turns;
};

enum connection_phase {
    PHASE_HEAD,      /* the headers are arriving */
    PHASE_PARSING,   /* libwebsockets reads them */
    PHASE_BODY,      /* it reads the body */
    PHASE_WAITING,   /* a handler holds the request */
    PHASE_REPLYING,  /* the reply is going out */
    PHASE_STREAMING, /* its handler still adds pieces to it */
    PHASE_UPGRADING, /* a handler accepted the handshake */
    PHASE_LINGERING, /* all is said, and the client has yet to close */
    PHASE_CLOSED,
};

struct connection {
    struct http_request request; /* first, so that a request leads to its connection */
    struct http_server *server;
    GList link;
    enum connection_phase phase;
    char peer[INET6_ADDRSTRLEN];
    int fd;
    uv_poll_t watcher;
    uv_timer_t deadline;
    int open_handles;
    struct lws *wsi;
    size_t seen_bytes;  /* during PHASE_HEAD */
    size_t early_bytes; /* that had arrived behind the headers */
    bool has_input_ended;

    GPtrArray *strings; /* owns those of the request */
    cJSON *query;
    GString *body;
    size_t content_length;
    bool is_head;
    void (*on_abandon)(void *context);
    void *abandon_context;
    void *socket_owner;

    GBytes *reply_body;
    size_t reply_sent_bytes;

    GByteArray *unsent; /* during PHASE_STREAMING */
    void (*on_room)(void *context);
    bool owes_room; /* on_room is due once nothing is unsent */
};

struct websocket {
    struct http_server *server; /* NULL unless the socket is open */
    GList link;
    struct lws *wsi;
    void *owner;
    GQueue waiting; /* of messages that the kernel has no room for yet */
    uint64_t blocked_since_ms;
    GByteArray *incoming;
    bool is_closing;
};

/* connection.c */
/* Takes the descriptor. */
void connection_open(struct http_server *server, int fd, const char *peer, uint64_t accepted_ms);
/* Tells the handlers, lets go of libwebsockets and closes our descriptor. */
void connection_close(struct connection *connection);
/* libwebsockets is done with the connection. */
void connection_on_released(struct connection *connection);
void connection_await_handler(struct connection *connection);
/* Sends the rest of a reply as the client takes it. */
void connection_await_reader(struct connection *connection);
/* Watches for room while a streamed reply needs any. */
void connection_await_pieces(struct connection *connection);
/* Answers for a client that has stopped sending, if its reply has not begun. */
void connection_on_input_end(struct connection *connection);
/* Returns false once the client sends no more. */
bool connection_discard_input(int fd);
extern const struct refusal refusal_of_slow_request;

/* tunnel.c */
struct tunnel;
/* Takes the descriptor, and opens a connection once a request's headers have come through. */
void tunnel_open(struct http_server *server, int fd, const char *peer);
/* Closes a tunnel that carries no request, and says whether it did. */
bool tunnel_close_if_idle(struct tunnel *tunnel);
/* Sends what the client's socket takes at once. */
void tunnel_flush_and_close(struct tunnel *tunnel);

/* request.c. Each returns whether libwebsockets should keep the connection. */
bool request_on_head(struct connection *connection);
bool request_on_body(struct connection *connection, const char *bytes, size_t size);
bool request_on_body_end(struct connection *connection);
bool request_on_upgrade(struct connection *connection, char *protocol);
/* Calls on_abandon, if a handler still holds the request. */
void request_abandon(struct connection *connection);

/* pieces.c */
/* The socket is writable. Returns false if it is broken. */
bool pieces_on_writable(struct connection *connection);

/* reply.c */
/* A negative length leaves Content-Length out. The caller owns the result. */
GString *reply_format_head(const struct http_reply *reply, int64_t length_bytes);
void reply_refuse(struct connection *connection, struct refusal refusal);
/* For a socket that libwebsockets does not have. */
void reply_refuse_directly(int fd, struct refusal refusal);
void reply_send_continue(struct connection *connection);
/* Returns false once all is sent, or no more can be. */
bool reply_send_more(struct connection *connection);

/* socket.c */
/* `socket` is zeroed memory that lasts as long as `wsi`. */
void socket_on_open(struct websocket *socket, struct http_server *server, struct lws *wsi,
                    void *owner);
void socket_on_receive(struct websocket *socket, const void *bytes, size_t size);
void socket_on_writable(struct websocket *socket);
/* Returns whether libwebsockets should answer with a close frame. */
bool socket_on_peer_close(struct websocket *socket);
void socket_on_closed(struct websocket *socket);

/* server.c */
bool server_has_room_for_socket(const struct http_server *server);
/* Has libwebsockets drop a connection after that time, or soon for LWS_TO_KILL_ASYNC. */
void server_drop_after(struct lws *wsi, int delay_s);

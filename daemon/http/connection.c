/* libwebsockets reads each request from a duplicate of our descriptor, and is then paused until the
 * reply has left. Unpaused, version 4.1 spins if the client leaves or sends more, and hangs up on a
 * half-closed client in mid-reply. Our own descriptor serves meanwhile: to write the reply, to
 * notice a client that leaves, and to take in unread input at the end, which would otherwise reset
 * the connection and destroy the reply. */
#include "http/connection.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "http/listener.h"
#include "http/request_head.h"
#include "http/response.h"
#include "http/streamed_reply.h"

enum {
    REQUEST_TIMEOUT_MS = 5000, /* also for an idle connection */
    READER_TIMEOUT_MS = 60000,
    LINGER_MS = 2000,
    DISCARD_BYTES = 1 << 16,
    MAX_UNSENT_BYTES = 512 * 1024, /* of a streamed reply: five seconds of plain audio */
    TLS_HANDSHAKE_RECORD = 0x16,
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

static void on_timer(uv_timer_t *timer);
static void on_socket(uv_poll_t *watcher, int status, int events);

static void enter(struct connection *connection, enum phase phase, int events, uint64_t timeout_ms)
{
    connection->phase = phase;
    uv_poll_start(&connection->watcher, events, on_socket);
    uv_timer_start(&connection->timer, on_timer, timeout_ms, 0);
}

static void pause_library(struct connection *connection)
{
    if (connection->phase <= PHASE_BODY)
        lws_rx_flow_control(connection->wsi, 0);
}

static bool flush(struct connection *connection)
{
    return response_flush(&connection->response, connection->fd, lws_get_ssl(connection->wsi));
}

/* Ending a connection */

static void abandon_request(struct connection *connection)
{
    struct http_pieces callbacks = connection->callbacks;
    connection->callbacks = (struct http_pieces){0};
    if (callbacks.on_abandon)
        callbacks.on_abandon(callbacks.context);
}

/* Returns libwebsockets' side, which no longer leads here, or NULL. */
static struct lws *detach(struct connection *connection)
{
    abandon_request(connection);
    if (connection->socket_owner.context)
        connection->socket_owner.on_close(g_steal_pointer(&connection->socket_owner.context));
    if (connection->wsi)
        lws_set_opaque_user_data(connection->wsi, NULL);
    return g_steal_pointer(&connection->wsi);
}

/* Not from within a callback of libwebsockets. */
static void hang_up(struct lws *wsi)
{
    if (wsi)
        lws_set_timeout(wsi, PENDING_TIMEOUT_HTTP_KEEPALIVE_IDLE, LWS_TO_KILL_SYNC);
}

static void clear_exchange(struct connection *connection)
{
    request_head_clear(&connection->head);
    if (connection->body)
        g_string_free(g_steal_pointer(&connection->body), true);
    g_clear_pointer(&connection->response.body, g_bytes_unref);
    connection->response.body_offset = 0;
    connection->body_completions = 0;
    connection->keeps_alive = false;
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct connection *connection = timer->data;
    clear_exchange(connection);
    g_string_free(connection->response.unsent, true);
    g_free(connection);
}

static void on_watcher_closed(uv_handle_t *watcher)
{
    struct connection *connection = watcher->data;
    uv_close((uv_handle_t *)&connection->timer, on_timer_closed);
}

static void close_connection(struct connection *connection)
{
    hang_up(detach(connection));
    g_queue_unlink(&connection->list->open, &connection->link);
    uv_timer_stop(&connection->timer);
    uv_close((uv_handle_t *)&connection->watcher, on_watcher_closed);
    close(connection->fd);
}

static void linger(struct connection *connection)
{
    shutdown(connection->fd, SHUT_WR);
    enter(connection, PHASE_LINGERING, UV_READABLE, LINGER_MS);
}

/* Returns false once the client sends no more. */
static bool discard_input(int fd)
{
    char bytes[DISCARD_BYTES];
    ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

/* Replies */

void http_defer(struct http_request *request, void (*on_abandon)(void *context), void *context)
{
    struct connection *connection = (struct connection *)request;
    connection->callbacks = (struct http_pieces){.on_abandon = on_abandon, .context = context};
}

static void send_rest(struct connection *connection)
{
    connection->callbacks = (struct http_pieces){0};
    pause_library(connection);
    flush(connection); /* a broken socket keeps its bytes, and the watcher finds it */
    enter(connection, PHASE_SENDING, UV_WRITABLE, READER_TIMEOUT_MS);
}

void http_respond(struct http_request *request, const struct http_reply *reply)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase <= PHASE_WAITING);
    int64_t length_bytes = reply->body ? (int64_t)g_bytes_get_size(reply->body) : 0;
    response_add_head(&connection->response, reply, length_bytes, connection->keeps_alive);
    connection->response.body = reply->body;
    connection->response.body_offset = connection->head.omits_body ? (size_t)length_bytes : 0;
    send_rest(connection);
}

void http_respond_error(struct http_request *request, int status, const char *code,
                        const char *message, const char *const *headers)
{
    struct http_reply reply = response_error(status, code, message, headers);
    http_respond(request, &reply);
}

/* Answers in place of a handler, and closes afterwards. Returns false. */
static bool refuse(struct connection *connection, int status, const char *code, const char *message)
{
    abandon_request(connection);
    connection->keeps_alive = false;
    http_respond_error(&connection->request, status, code, message, NULL);
    return false;
}

/* Bug in libwebsockets 4.1: given a POST that it had read along with an earlier request, it repeats
 * the body's completion for ever. So a connection ends if it holds such input, and the client sends
 * those requests again. Another connection's input may be taken for it, which does no harm. */
static bool has_pipelined_input(struct lws *wsi)
{
    return lws_service_adjust_timeout(lws_get_context(wsi), REQUEST_TIMEOUT_MS, 0) == 0;
}

static bool resume_library(struct lws *wsi)
{
    lws_rx_flow_control(wsi, 1);
    return !has_pipelined_input(wsi) && lws_http_transaction_completed(wsi) == 0;
}

static void on_reply_sent(struct connection *connection)
{
    if (connection->keeps_alive && resume_library(connection->wsi)) {
        g_queue_unlink(&connection->list->open, &connection->link);
        g_queue_push_tail_link(&connection->list->open, &connection->link);
        connection->is_idle = true;
        enter(connection, PHASE_HEAD, 0, REQUEST_TIMEOUT_MS);
    } else {
        hang_up(detach(connection));
        linger(connection);
    }
    clear_exchange(connection);
}

/* Streamed replies */

static bool leaves_room(const struct connection_list *list, size_t more_sockets, size_t streams)
{
    return descriptors_needed(list->websockets->open.length + more_sockets,
                              streams + MIN_CONNECTIONS) <= list->max_descriptors;
}

bool http_has_room_for_pieces(const struct http_request *request)
{
    const struct connection_list *list = ((const struct connection *)request)->list;
    size_t streams = 1;
    for (const GList *link = list->open.head; link; link = link->next)
        streams += ((const struct connection *)link->data)->phase == PHASE_STREAMING;
    return streams <= MAX_CONNECTIONS / 2 && leaves_room(list, 0, streams);
}

static bool awaits_room(const struct connection *connection)
{
    return !response_is_sent(&connection->response) || connection->owes_room;
}

/* A client that has stopped sending counts as gone: while there is nothing to write, that is the
 * only sign of its leaving. */
static void watch_stream(struct connection *connection)
{
    bool is_waiting = awaits_room(connection);
    enter(connection, PHASE_STREAMING, UV_DISCONNECT | (is_waiting ? UV_WRITABLE : 0),
          is_waiting ? READER_TIMEOUT_MS : UINT64_MAX);
}

static void on_stream_writable(struct connection *connection, bool was_sent)
{
    bool has_room = was_sent && connection->owes_room;
    if (has_room)
        connection->owes_room = false;
    watch_stream(connection);
    if (has_room)
        connection->callbacks.on_room(connection->callbacks.context);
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
        send_rest(connection);
        return false;
    }
    socket_limit_unsent(connection->fd);
    connection->callbacks = *pieces;
    connection->owes_room = pieces->on_room != NULL;
    flush(connection);
    watch_stream(connection);
    return true;
}

bool http_stream_offer(struct http_request *request, const void *bytes, size_t size)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_STREAMING);
    if (connection->response.unsent->len >= MAX_UNSENT_BYTES)
        return false;
    bool was_waiting = awaits_room(connection);
    g_string_append_len(connection->response.unsent, bytes, (gssize)size);
    connection->owes_room = connection->callbacks.on_room != NULL;
    if (was_waiting)
        return true;
    flush(connection);
    if (awaits_room(connection))
        watch_stream(connection);
    return true;
}

void http_stream_end(struct http_request *request)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->phase == PHASE_STREAMING);
    send_rest(connection);
}

/* Our descriptor and timer */

static void on_writable(struct connection *connection)
{
    bool was_sent = response_is_sent(&connection->response);
    if (!flush(connection))
        close_connection(connection);
    else if (connection->phase == PHASE_STREAMING)
        on_stream_writable(connection, was_sent);
    else if (was_sent)
        on_reply_sent(connection);
    else
        uv_timer_start(&connection->timer, on_timer, READER_TIMEOUT_MS, 0);
}

static void on_socket(uv_poll_t *watcher, int status, int events)
{
    struct connection *connection = watcher->data;
    if (status == 0 && connection->phase == PHASE_WAITING)
        refuse(connection, 400, "invalid", "the client closed before the reply was ready");
    else if (status < 0 || (events & UV_DISCONNECT) ||
             ((events & UV_READABLE) && !discard_input(connection->fd)))
        close_connection(connection);
    else if (events & UV_WRITABLE)
        on_writable(connection);
}

static void dispatch(struct connection *connection)
{
    const struct http_handlers *handlers = connection->list->handlers;
    connection->request.body = connection->body->str;
    connection->request.body_bytes = connection->body->len;
    /* libwebsockets would take a body of unknown length to be 100 MiB, and discard as much. */
    connection->keeps_alive =
        connection->head.wants_keep_alive && !connection->head.has_unknown_length;
    lws_set_timeout(connection->wsi, NO_PENDING_TIMEOUT, 0);
    enter(connection, PHASE_WAITING, UV_DISCONNECT, UINT64_MAX);
    handlers->on_request(handlers->context, &connection->request);
}

/* A browser opens spare connections, and would take an error as the reply to its next use. */
static bool has_partial_request(const struct connection *connection)
{
    return connection->phase <= PHASE_BODY && request_head_has_begun(connection->wsi);
}

static void on_timer(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    if (connection->phase == PHASE_COMPLETE) {
        dispatch(connection);
    } else if (!has_partial_request(connection)) {
        close_connection(connection);
    } else if (connection->is_idle) { /* the request may have only just begun */
        connection->is_idle = false;
        uv_timer_start(timer, on_timer, REQUEST_TIMEOUT_MS, 0);
    } else {
        refuse(connection, 408, "timeout", "the request took more than 5 s to arrive");
    }
}

/* libwebsockets' callbacks */

static bool refuse_head(struct connection *connection)
{
    const struct request_head *head = &connection->head;
    return refuse(connection, head->refusal.status, head->refusal.code, head->refusal.message);
}

static bool read_head(struct connection *connection)
{
    connection->request = (struct http_request){.peer = connection->peer, .body = ""};
    connection->body = g_string_new(NULL);
    return request_head_read(&connection->head, connection->wsi, connection->list->max_body_bytes,
                             &connection->request) ||
           refuse_head(connection);
}

static void complete_request(struct connection *connection)
{
    pause_library(connection);
    enter(connection, PHASE_COMPLETE, 0, 0);
}

static void on_head(struct connection *connection)
{
    if (!read_head(connection))
        return;
    if (connection->head.content_length == 0) {
        complete_request(connection);
        return;
    }
    connection->phase = PHASE_BODY;
    if (connection->head.expects_continue) { /* libwebsockets never answers it */
        g_string_append(connection->response.unsent, "HTTP/1.1 100 Continue\r\n\r\n");
        flush(connection);
    }
}

static void on_body(struct connection *connection, const char *bytes, size_t size)
{
    if (connection->phase == PHASE_COMPLETE && connection->head.has_unknown_length && size > 0)
        refuse(connection, 411, "length_required", "a body needs Content-Length");
    if (connection->phase != PHASE_BODY)
        return;
    size_t missing = connection->head.content_length - connection->body->len;
    g_string_append_len(connection->body, bytes, (gssize)MIN(size, missing));
    if (size >= missing)
        complete_request(connection);
}

static bool on_upgrade(struct connection *connection, char *protocol)
{
    /* Bug in libwebsockets 4.1: when it has refused an unknown protocol on a reused connection, it
     * frees the headers, and then goes on to pass one of them here. */
    if (lws_hdr_total_length(connection->wsi, WSI_TOKEN_UPGRADE) == 0)
        return false;
    if (g_ascii_strcasecmp(protocol, "websocket") != 0) {
        /* Java's client offers h2c unasked. libwebsockets looks at the name again after this call,
         * and with none it goes on in HTTP/1.1. */
        protocol[0] = '\0';
        return true;
    }
    if (!read_head(connection))
        return false;
    if (!request_head_check_upgrade(&connection->head, connection->wsi))
        return refuse_head(connection);
    if (!leaves_room(connection->list, 1, 0))
        return refuse(connection, 503, "busy", "the limit on open files admits no more viewers");
    const struct http_handlers *handlers = connection->list->handlers;
    connection->socket_owner = handlers->on_upgrade(handlers->context, &connection->request);
    if (connection->socket_owner.context)
        connection->phase = PHASE_UPGRADING;
    return connection->socket_owner.context != NULL;
}

static void become_websocket(struct connection *connection, struct websocket *socket)
{
    struct websocket_owner owner = connection->socket_owner;
    connection->socket_owner.context = NULL;
    struct lws *wsi = detach(connection);
    close_connection(connection);
    websocket_list_add(connection->list->websockets, socket, wsi, owner);
    socket->has_token = connection->request.has_token;
}

static const char *describe_foreign_input(const struct connection *connection, const char *bytes,
                                          size_t size)
{
    if (connection->list->requires_tls && !lws_get_ssl(connection->wsi))
        return "this port speaks TLS: use https://";
    if (size > 0 && bytes[0] == TLS_HANDSHAKE_RECORD)
        return "this port speaks plain HTTP, without TLS";
    return "the request does not begin with METHOD PATH HTTP/1.1, or no route takes its method";
}

bool connection_on_event(struct connection *connection, struct lws *wsi,
                         enum lws_callback_reasons reason, void *session, void *in, size_t size)
{
    connection->wsi = wsi; /* the first callback comes during adoption */
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        if (connection->phase != PHASE_HEAD)
            return false;
        on_head(connection);
        return true;
    case LWS_CALLBACK_HTTP_BODY:
        on_body(connection, in, size);
        return true;
    case LWS_CALLBACK_HTTP_BODY_COMPLETION: /* see has_pipelined_input: never let it repeat */
        return connection->body_completions++ == 0;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return connection->phase == PHASE_HEAD && on_upgrade(connection, in);
    case LWS_CALLBACK_ESTABLISHED:
        become_websocket(connection, session);
        return true;
    case LWS_CALLBACK_RAW_RX:
        return refuse(connection, 400, "invalid", describe_foreign_input(connection, in, size));
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL: /* the last moment at which a reply can be written */
        if (connection->phase == PHASE_BODY)
            refuse(connection, 400, "invalid", "the request ended before it was whole");
        return true;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY:
        detach(connection);
        linger(connection);
        return true;
    default:
        return true;
    }
}

/* The list */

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
        if (has_partial_request(connection))
            refuse(connection, 503, "busy", too_many);
        close_connection(connection);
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

/* libwebsockets may call back, and even hang up, before it returns. */
static void adopt(struct connection *connection)
{
    const struct connection_list *list = connection->list;
    lws_adopt_desc_t adoption = {.vh = list->vhost,
                                 .type = LWS_ADOPT_SOCKET | LWS_ADOPT_HTTP |
                                         (list->requires_tls ? LWS_ADOPT_ALLOW_SSL : 0),
                                 .fd.sockfd = fcntl(connection->fd, F_DUPFD_CLOEXEC, 0),
                                 .opaque = connection};
    enter(connection, PHASE_HEAD, 0, REQUEST_TIMEOUT_MS);
    if (adoption.fd.sockfd < 0 || !lws_adopt_descriptor_vhost_via_info(&adoption)) {
        detach(connection);
        linger(connection);
    }
}

void connection_list_add(struct connection_list *list, int fd, const char *peer)
{
    bool has_room = !connection_list_is_full(list) || evict_idle_connection(list);
    if (!has_room && !list->requires_tls)
        refuse_newcomer(fd);
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){.list = list, .link.data = connection, .fd = fd};
    if (!has_room || uv_poll_init(list->loop, &connection->watcher, fd) != 0) {
        close(fd);
        g_free(connection);
        return;
    }
    uv_timer_init(list->loop, &connection->timer);
    connection->watcher.data = connection->timer.data = connection;
    connection->response.unsent = g_string_new(NULL);
    g_strlcpy(connection->peer, peer, sizeof connection->peer);
    g_queue_push_tail_link(&list->open, &connection->link);
    adopt(connection);
}

void connection_list_revoke(struct connection_list *list, bool ends_all, const char *reason)
{
    for (GList *link = list->open.head, *next; link; link = next) {
        struct connection *connection = link->data;
        next = link->next;
        if (!ends_all && !connection->request.has_token)
            continue;
        if (connection->phase == PHASE_WAITING)
            refuse(connection, 401, "unauthorized", reason);
        else if (connection->phase == PHASE_STREAMING)
            close_connection(connection);
    }
}

void connection_list_close(struct connection_list *list)
{
    while (list->open.head) {
        struct connection *connection = list->open.head->data;
        if (connection->phase == PHASE_COMPLETE || connection->phase == PHASE_WAITING)
            refuse(connection, 503, "stopping", "the server is stopping");
        close_connection(connection);
    }
}

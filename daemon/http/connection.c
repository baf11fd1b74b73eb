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

enum {
    REQUEST_TIMEOUT_MS = 5000, /* also for an idle connection */
    READER_TIMEOUT_MS = 60000,
    LINGER_MS = 2000,
    DISCARD_BYTES = 1 << 16,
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

bool connection_flush(struct connection *connection)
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

struct lws *connection_detach(struct connection *connection)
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

void connection_close(struct connection *connection)
{
    hang_up(connection_detach(connection));
    g_queue_unlink(&connection->list->open, &connection->link);
    uv_timer_stop(&connection->timer);
    uv_close((uv_handle_t *)&connection->watcher, on_watcher_closed);
    close(connection->fd);
}

void connection_linger(struct connection *connection)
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

void connection_send_rest(struct connection *connection)
{
    connection->callbacks = (struct http_pieces){0};
    pause_library(connection);
    connection_flush(connection); /* a broken socket keeps its bytes, and the watcher finds it */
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
    connection_send_rest(connection);
}

void http_respond_error(struct http_request *request, int status, const char *code,
                        const char *message, const char *const *headers)
{
    struct http_reply reply = response_error(status, code, message, headers);
    http_respond(request, &reply);
}

bool connection_refuse(struct connection *connection, int status, const char *code,
                       const char *message)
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
        hang_up(connection_detach(connection));
        connection_linger(connection);
    }
    clear_exchange(connection);
}

/* While a reply is streamed */

bool connection_awaits_room(const struct connection *connection)
{
    return !response_is_sent(&connection->response) || connection->owes_room;
}

/* A client that has stopped sending counts as gone: while there is nothing to write, that is the
 * only sign of its leaving. */
void connection_watch_stream(struct connection *connection)
{
    bool is_waiting = connection_awaits_room(connection);
    enter(connection, PHASE_STREAMING, UV_DISCONNECT | (is_waiting ? UV_WRITABLE : 0),
          is_waiting ? READER_TIMEOUT_MS : UINT64_MAX);
}

static void on_stream_writable(struct connection *connection, bool was_sent)
{
    bool has_room = was_sent && connection->owes_room;
    if (has_room)
        connection->owes_room = false;
    connection_watch_stream(connection);
    if (has_room)
        connection->callbacks.on_room(connection->callbacks.context);
}

/* Our descriptor and timer */

static void on_writable(struct connection *connection)
{
    bool was_sent = response_is_sent(&connection->response);
    if (!connection_flush(connection))
        connection_close(connection);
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
        connection_refuse(connection, 400, "invalid",
                          "the client closed before the reply was ready");
    else if (status < 0 || (events & UV_DISCONNECT) ||
             ((events & UV_READABLE) && !discard_input(connection->fd)))
        connection_close(connection);
    else if (events & UV_WRITABLE)
        on_writable(connection);
}

void connection_complete_request(struct connection *connection)
{
    pause_library(connection);
    enter(connection, PHASE_COMPLETE, 0, 0);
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
bool connection_has_partial_request(const struct connection *connection)
{
    return connection->phase <= PHASE_BODY && request_head_has_begun(connection->wsi);
}

static void on_timer(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    if (connection->phase == PHASE_COMPLETE) {
        dispatch(connection);
    } else if (!connection_has_partial_request(connection)) {
        connection_close(connection);
    } else if (connection->is_idle) { /* the request may have only just begun */
        connection->is_idle = false;
        uv_timer_start(timer, on_timer, REQUEST_TIMEOUT_MS, 0);
    } else {
        connection_refuse(connection, 408, "timeout", "the request took more than 5 s to arrive");
    }
}

/* Beginning a connection */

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
        connection_detach(connection);
        connection_linger(connection);
    }
}

void connection_open(struct connection_list *list, int fd, const char *peer)
{
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){.list = list, .link.data = connection, .fd = fd};
    if (uv_poll_init(list->loop, &connection->watcher, fd) != 0) {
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

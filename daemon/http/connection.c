/* A connection's life, from accept to close. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "http/internal.h"

enum {
    DISCARD_BYTES = 1 << 16
};

const struct refusal refusal_of_slow_request = {408, "timeout",
                                                "the request took more than 5 s to arrive"};

static void on_deadline(uv_timer_t *timer);

static void set_deadline(struct connection *connection, uint64_t delay_ms)
{
    uv_timer_start(&connection->deadline, on_deadline, delay_ms, 0);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    g_ptr_array_unref(connection->strings);
    cJSON_Delete(connection->query);
    g_string_free(connection->body, true);
    g_bytes_unref(connection->reply_body);
    g_clear_pointer(&connection->unsent, g_byte_array_unref);
    g_free(connection);
}

static void let_go(struct connection *connection)
{
    if (connection->wsi)
        lws_set_opaque_user_data(connection->wsi, NULL);
    connection->wsi = NULL;
    request_abandon(connection);
    if (connection->socket_owner)
        connection->server->handlers.on_close(g_steal_pointer(&connection->socket_owner));
}

void connection_close(struct connection *connection)
{
    let_go(connection);
    connection->phase = PHASE_CLOSED;
    g_queue_unlink(&connection->server->connections, &connection->link);
    uv_close((uv_handle_t *)&connection->watcher, on_handle_closed);
    uv_close((uv_handle_t *)&connection->deadline, on_handle_closed);
    close(connection->fd);
}

static void drop(struct connection *connection)
{
    if (connection->wsi)
        server_drop_after(connection->wsi, LWS_TO_KILL_ASYNC);
    connection_close(connection);
}

bool connection_discard_input(int fd)
{
    char bytes[DISCARD_BYTES];
    ssize_t size = recv(fd, bytes, sizeof bytes, 0);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

static void wake_at_bytes(const struct connection *connection, size_t count)
{
    int value = (int)count;
    setsockopt(connection->fd, SOL_SOCKET, SO_RCVLOWAT, &value, sizeof value);
}

static void on_lingering_input(uv_poll_t *watcher, int status, int events)
{
    (void)events;
    struct connection *connection = watcher->data;
    if (status < 0 || !connection_discard_input(connection->fd))
        connection_close(connection);
}

static void linger(struct connection *connection)
{
    connection->phase = PHASE_LINGERING;
    shutdown(connection->fd, SHUT_WR);
    uv_poll_start(&connection->watcher, UV_READABLE, on_lingering_input);
    set_deadline(connection, LINGER_MS);
}

void connection_on_released(struct connection *connection)
{
    let_go(connection);
    linger(connection);
}

static void refuse_head(struct connection *connection, struct refusal refusal)
{
    wake_at_bytes(connection, 1);
    reply_refuse_directly(connection->fd, refusal);
    linger(connection);
}

static void hand_over(struct connection *connection)
{
    wake_at_bytes(connection, 1);
    uv_poll_stop(&connection->watcher);
    lws_sock_file_fd_type duplicate = {.sockfd = fcntl(connection->fd, F_DUPFD_CLOEXEC, 0)};
    /* lws_adopt_socket_vhost would leave version 4.0 waiting for a TLS handshake. */
    if (duplicate.sockfd >= 0)
        connection->wsi = lws_adopt_descriptor_vhost(
            connection->server->vhost, LWS_ADOPT_SOCKET | LWS_ADOPT_HTTP, duplicate, NULL, NULL);
    if (!connection->wsi) {
        refuse_head(connection, (struct refusal){503, "busy", "the server is out of descriptors"});
        return;
    }
    connection->phase = PHASE_PARSING;
    lws_set_opaque_user_data(connection->wsi, connection);
}

static const struct refusal cut_short = {400, "invalid", "the request ended before it was whole"};

/* Only peeks, and leaves the bytes for libwebsockets. */
static void on_head_input(uv_poll_t *watcher, int status, int events)
{
    struct connection *connection = watcher->data;
    char bytes[HEAD_MAX_BYTES];
    ssize_t size = status < 0 ? 0 : recv(connection->fd, bytes, sizeof bytes, MSG_PEEK);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        connection_close(connection);
        return;
    }
    struct head_verdict verdict = head_screen(bytes, (size_t)size);
    if (verdict.refusal.status) {
        refuse_head(connection, verdict.refusal);
    } else if (verdict.size > 0) {
        connection->early_bytes = (size_t)size - verdict.size;
        hand_over(connection);
    } else if ((events & UV_DISCONNECT) || (size_t)size == connection->seen_bytes) {
        refuse_head(connection, cut_short);
    } else {
        connection->seen_bytes = (size_t)size;
        wake_at_bytes(connection, connection->seen_bytes + 1);
    }
}

void connection_on_input_end(struct connection *connection)
{
    if (connection->phase == PHASE_BODY)
        reply_refuse(connection, cut_short);
    else if (connection->phase == PHASE_WAITING)
        reply_refuse(connection, (struct refusal){400, "invalid",
                                                  "the client closed before the reply was ready"});
}

static void on_activity(uv_poll_t *watcher, int status, int events);

/* From here on libwebsockets only writes. Given more input, one version spins and another hangs up
 * in mid-reply. */
static void watch(struct connection *connection)
{
    lws_rx_flow_control(connection->wsi, 0);
    lws_set_timeout(connection->wsi, NO_PENDING_TIMEOUT, 0);
    int events = connection->has_input_ended ? 0 : UV_READABLE;
    if (connection->phase == PHASE_REPLYING)
        events |= UV_WRITABLE;
    uv_poll_start(&connection->watcher, events, on_activity);
}

/* Input behind a whole request is pipelined, and "Connection: close" tells the client to resend. */
static void on_activity(uv_poll_t *watcher, int status, int events)
{
    struct connection *connection = watcher->data;
    if (status < 0) {
        drop(connection);
    } else if ((events & UV_WRITABLE) && !reply_send_more(connection)) {
        server_drop_after(connection->wsi, LWS_TO_KILL_ASYNC);
        connection_on_released(connection);
    } else if ((events & UV_READABLE) && !connection_discard_input(connection->fd)) {
        connection->has_input_ended = true;
        connection_on_input_end(connection);
        watch(connection);
    } else if (events & UV_WRITABLE) {
        set_deadline(connection, READER_TIMEOUT_MS);
    }
}

void connection_await_handler(struct connection *connection)
{
    connection->phase = PHASE_WAITING;
    uv_timer_stop(&connection->deadline);
    watch(connection);
}

void connection_await_reader(struct connection *connection)
{
    connection->phase = PHASE_REPLYING;
    set_deadline(connection, READER_TIMEOUT_MS);
    watch(connection);
}

/* A client that has stopped sending counts as gone: while there is nothing to write, that is the
 * only sign of its leaving. */
static void on_stream_activity(uv_poll_t *watcher, int status, int events)
{
    struct connection *connection = watcher->data;
    if (status < 0 || ((events & UV_READABLE) && !connection_discard_input(connection->fd)) ||
        ((events & UV_WRITABLE) && !pieces_on_writable(connection)))
        drop(connection);
}

void connection_await_pieces(struct connection *connection)
{
    bool needs_room = connection->unsent->len > 0 || connection->owes_room;
    connection->phase = PHASE_STREAMING;
    if (needs_room)
        set_deadline(connection, READER_TIMEOUT_MS);
    else
        uv_timer_stop(&connection->deadline);
    uv_poll_start(&connection->watcher, UV_READABLE | (needs_room ? UV_WRITABLE : 0),
                  on_stream_activity);
}

static void on_deadline(uv_timer_t *timer)
{
    struct connection *connection = timer->data;
    /* A browser opens spare connections, and would take an error as the reply to its next use. */
    if (connection->phase == PHASE_HEAD && connection->seen_bytes > 0)
        refuse_head(connection, refusal_of_slow_request);
    else if (connection->phase == PHASE_PARSING || connection->phase == PHASE_BODY)
        reply_refuse(connection, refusal_of_slow_request);
    else
        drop(connection);
}

void connection_open(struct http_server *server, int fd, const char *peer, uint64_t accepted_ms)
{
    struct connection *connection = g_new0(struct connection, 1);
    if (uv_poll_init(server->loop, &connection->watcher, fd) != 0) {
        close(fd);
        g_free(connection);
        return;
    }
    uv_timer_init(server->loop, &connection->deadline);
    connection->watcher.data = connection->deadline.data = connection->link.data = connection;
    connection->open_handles = 2;
    connection->server = server;
    connection->fd = fd;
    connection->strings = g_ptr_array_new_with_free_func(g_free);
    connection->body = g_string_new(NULL);
    g_strlcpy(connection->peer, peer, sizeof connection->peer);
    g_queue_push_tail_link(&server->connections, &connection->link);
    uv_poll_start(&connection->watcher, UV_READABLE | UV_DISCONNECT, on_head_input);
    uint64_t spent_ms = uv_now(server->loop) - accepted_ms;
    set_deadline(connection, REQUEST_TIMEOUT_MS - MIN(spent_ms, REQUEST_TIMEOUT_MS));
}

/* TLS for one client. A tunnel shakes hands, then relays between the client's socket (the outer
 * one) and a socket pair (the inner), whose far end is an ordinary connection. So TLS clients meet
 * the same code and limits as plain ones; libwebsockets' own TLS would hide their requests from
 * head_screen. Each direction holds one record at most, so that a full socket is felt at once. */
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "http/internal.h"

enum {
    RECORD_BYTES = SSL3_RT_MAX_PLAIN_LENGTH, /* a read this long leaves nothing inside OpenSSL */
    RECORDS_PER_LOOK = 64,
    /* The kernel doubles both. */
    INWARD_BUFFER_BYTES = HEAD_MAX_BYTES + RECORD_BYTES,
    OUTWARD_BUFFER_BYTES = UNSENT_BYTES / 2,
};

enum tunnel_phase {
    TUNNEL_HANDSHAKE,
    TUNNEL_HEAD,     /* gathers the headers: a connection cannot wait for more on a socket pair */
    TUNNEL_RELAYING, /* a connection or WebSocket has the far end */
    TUNNEL_DRAINING, /* it has gone, and its last bytes have not */
    TUNNEL_LINGERING,
};

struct end {
    int fd; /* -1 while there is none */
    uv_poll_t watcher;
    int events; /* that are being watched */
};

struct tunnel {
    struct http_server *server;
    GList link;
    enum tunnel_phase phase;
    char peer[INET6_ADDRSTRLEN];
    uint64_t accepted_ms;
    SSL *session;
    struct end outer, inner;
    uv_timer_t deadline;
    int open_handles;
    GByteArray *inward, *outward; /* plain text that its socket has not taken yet */
    int read_needs;               /* the event that lets OpenSSL go on reading */
    bool has_input_ended;
};

static void on_outer(uv_poll_t *watcher, int status, int events);
static void on_inner(uv_poll_t *watcher, int status, int events);
static void on_deadline(uv_timer_t *timer);

static void watch(struct end *end, int events, uv_poll_cb on_event)
{
    if (events != end->events)
        uv_poll_start(&end->watcher, events, on_event);
    end->events = events;
}

static bool open_end(struct tunnel *tunnel, struct end *end, int fd)
{
    if (uv_poll_init(tunnel->server->loop, &end->watcher, fd) != 0) {
        close(fd);
        return false;
    }
    end->fd = fd;
    end->watcher.data = tunnel;
    tunnel->open_handles++;
    return true;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct tunnel *tunnel = handle->data;
    if (--tunnel->open_handles > 0)
        return;
    SSL_free(tunnel->session);
    g_byte_array_unref(tunnel->inward);
    g_byte_array_unref(tunnel->outward);
    g_free(tunnel);
}

static void close_end(struct end *end)
{
    if (end->fd < 0)
        return;
    uv_close((uv_handle_t *)&end->watcher, on_handle_closed);
    close(end->fd);
    end->fd = -1;
}

static void close_tunnel(struct tunnel *tunnel)
{
    g_queue_unlink(&tunnel->server->tunnels, &tunnel->link);
    if (tunnel->phase == TUNNEL_HANDSHAKE)
        g_queue_remove(&tunnel->server->due_handshakes, tunnel);
    close_end(&tunnel->outer);
    close_end(&tunnel->inner);
    uv_close((uv_handle_t *)&tunnel->deadline, on_handle_closed);
}

static void linger(struct tunnel *tunnel)
{
    ERR_clear_error();
    if (tunnel->phase != TUNNEL_HANDSHAKE)
        SSL_shutdown(tunnel->session);
    tunnel->phase = TUNNEL_LINGERING;
    close_end(&tunnel->inner);
    shutdown(tunnel->outer.fd, SHUT_WR);
    watch(&tunnel->outer, UV_READABLE, on_outer);
    uv_timer_start(&tunnel->deadline, on_deadline, LINGER_MS, 0);
}

/* After a call that did not succeed: the event to try again on, or 0 if there is none. */
static int awaited_event(const struct tunnel *tunnel, int result)
{
    int cause = SSL_get_error(tunnel->session, result);
    return cause == SSL_ERROR_WANT_READ    ? UV_READABLE
           : cause == SSL_ERROR_WANT_WRITE ? UV_WRITABLE
                                           : 0;
}

/* Returns whether any text came. */
static bool decrypt_record(struct tunnel *tunnel)
{
    uint8_t bytes[RECORD_BYTES];
    ERR_clear_error();
    int size = SSL_read(tunnel->session, bytes, sizeof bytes);
    if (size > 0)
        g_byte_array_append(tunnel->inward, bytes, (guint)size);
    tunnel->read_needs = size > 0 ? UV_READABLE : awaited_event(tunnel, size);
    tunnel->has_input_ended = tunnel->read_needs == 0;
    return size > 0;
}

static void pass_inward(struct tunnel *tunnel)
{
    GByteArray *text = tunnel->inward;
    ssize_t sent = text->len > 0 ? send(tunnel->inner.fd, text->data, text->len, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno == EAGAIN)
        return;
    /* What a closed connection cannot take is dropped. */
    if (sent != 0)
        g_byte_array_remove_range(text, 0, sent < 0 ? text->len : (guint)sent);
    if (tunnel->has_input_ended && text->len == 0)
        shutdown(tunnel->inner.fd, SHUT_WR);
}

enum flow {
    FLOW_IDLE,
    FLOW_MOVED,
    FLOW_ENDED,
    FLOW_BROKEN,
};

static enum flow pass_outward(struct tunnel *tunnel)
{
    GByteArray *text = tunnel->outward;
    if (text->len == 0) {
        uint8_t bytes[RECORD_BYTES];
        ssize_t size = recv(tunnel->inner.fd, bytes, sizeof bytes, 0);
        if (size <= 0)
            return size < 0 && errno == EAGAIN ? FLOW_IDLE : FLOW_ENDED;
        g_byte_array_append(text, bytes, (guint)size);
    }
    ERR_clear_error();
    int result = SSL_write(tunnel->session, text->data, (int)text->len);
    if (result <= 0)
        return awaited_event(tunnel, result) == UV_WRITABLE ? FLOW_IDLE : FLOW_BROKEN;
    g_byte_array_set_size(text, 0);
    return FLOW_MOVED;
}

static void watch_relay(struct tunnel *tunnel)
{
    bool has_inward = tunnel->inward->len > 0, has_outward = tunnel->outward->len > 0;
    watch(&tunnel->outer, (has_inward ? 0 : tunnel->read_needs) | (has_outward ? UV_WRITABLE : 0),
          on_outer);
    watch(&tunnel->inner,
          (has_inward ? UV_WRITABLE : 0) | (has_outward ? 0 : UV_READABLE) |
              (tunnel->phase == TUNNEL_RELAYING ? UV_DISCONNECT : 0),
          on_inner);
}

static void relay(struct tunnel *tunnel, bool may_read, bool may_write)
{
    if (may_read && tunnel->inward->len == 0 && !tunnel->has_input_ended)
        decrypt_record(tunnel);
    pass_inward(tunnel);
    enum flow flow = may_write ? pass_outward(tunnel) : FLOW_IDLE;
    if (flow == FLOW_BROKEN)
        close_tunnel(tunnel);
    else if (flow == FLOW_ENDED)
        linger(tunnel);
    else
        watch_relay(tunnel);
}

static void on_inner(uv_poll_t *watcher, int status, int events)
{
    struct tunnel *tunnel = watcher->data;
    /* The far end closed with input unread. libuv has stopped watching, but output may be left. */
    if (status < 0)
        tunnel->inner.events = 0;
    if ((status < 0 || (events & UV_DISCONNECT)) && tunnel->phase == TUNNEL_RELAYING) {
        tunnel->phase = TUNNEL_DRAINING;
        uv_timer_start(&tunnel->deadline, on_deadline, READER_TIMEOUT_MS, 0);
    }
    relay(tunnel, false, true);
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

/* Returns the far end, or -1 after closing the tunnel. */
static int start_relaying(struct tunnel *tunnel)
{
    int pair[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0 ||
        !open_end(tunnel, &tunnel->inner, pair[0])) {
        if (pair[1] >= 0)
            close(pair[1]);
        close_tunnel(tunnel);
        return -1;
    }
    set_option(pair[0], SOL_SOCKET, SO_SNDBUF, INWARD_BUFFER_BYTES);
    set_option(pair[1], SOL_SOCKET, SO_SNDBUF, OUTWARD_BUFFER_BYTES);
    set_option(tunnel->outer.fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES);
    tunnel->phase = TUNNEL_RELAYING;
    uv_timer_stop(&tunnel->deadline);
    relay(tunnel, false, false);
    return pair[1];
}

static void gather_head(struct tunnel *tunnel)
{
    /* Several at a time, since each look at the headers starts from their first byte. */
    for (int i = 0; i < RECORDS_PER_LOOK && tunnel->inward->len < HEAD_MAX_BYTES; i++)
        if (!decrypt_record(tunnel))
            break;
    struct head_verdict verdict =
        head_screen((const char *)tunnel->inward->data, tunnel->inward->len);
    if (verdict.size == 0 && !verdict.refusal.status && !tunnel->has_input_ended) {
        watch(&tunnel->outer, tunnel->read_needs, on_outer);
        return;
    }
    int fd = start_relaying(tunnel);
    if (fd >= 0)
        connection_open(tunnel->server, fd, tunnel->peer, tunnel->accepted_ms);
}

static void refuse_slow_head(struct tunnel *tunnel)
{
    int fd = start_relaying(tunnel);
    if (fd < 0)
        return;
    reply_refuse_directly(fd, refusal_of_slow_request);
    close(fd);
}

static bool speaks_plain_http(const struct tunnel *tunnel)
{
    char first;
    return SSL_in_before(tunnel->session) && recv(tunnel->outer.fd, &first, 1, MSG_PEEK) == 1 &&
           g_ascii_isalpha(first);
}

static void shake_hands(struct tunnel *tunnel)
{
    static const struct refusal plain = {400, "invalid", "this port speaks TLS: use https://"};
    if (speaks_plain_http(tunnel)) {
        reply_refuse_directly(tunnel->outer.fd, plain);
        linger(tunnel);
        return;
    }
    ERR_clear_error();
    int result = SSL_do_handshake(tunnel->session);
    if (result == 1)
        tunnel->phase = TUNNEL_HEAD;
    int event = result == 1 ? UV_READABLE : awaited_event(tunnel, result);
    if (event)
        watch(&tunnel->outer, event, on_outer);
    else
        linger(tunnel);
}

/* A signature takes up to milliseconds, so each round of the loop has room for one. */
static void on_handshake_turn(uv_idle_t *turns)
{
    struct http_server *server = turns->data;
    struct tunnel *tunnel = g_queue_pop_head(&server->due_handshakes);
    if (tunnel)
        shake_hands(tunnel);
    else
        uv_idle_stop(turns);
}

static void on_outer(uv_poll_t *watcher, int status, int events)
{
    struct tunnel *tunnel = watcher->data;
    bool is_lingering = tunnel->phase == TUNNEL_LINGERING;
    if (status < 0 || (is_lingering && !connection_discard_input(tunnel->outer.fd))) {
        close_tunnel(tunnel);
    } else if (tunnel->phase == TUNNEL_HANDSHAKE) {
        watch(&tunnel->outer, 0, on_outer);
        g_queue_push_tail(&tunnel->server->due_handshakes, tunnel);
        uv_idle_start(&tunnel->server->handshake_turns, on_handshake_turn);
    } else if (tunnel->phase == TUNNEL_HEAD) {
        gather_head(tunnel);
    } else if (!is_lingering) {
        relay(tunnel, events & tunnel->read_needs, events & UV_WRITABLE);
    }
}

static void on_deadline(uv_timer_t *timer)
{
    struct tunnel *tunnel = timer->data;
    if (tunnel->phase != TUNNEL_HEAD)
        close_tunnel(tunnel);
    else if (tunnel->inward->len > 0)
        refuse_slow_head(tunnel);
    else
        linger(tunnel);
}

void tunnel_open(struct http_server *server, int fd, const char *peer)
{
    struct tunnel *tunnel = g_new(struct tunnel, 1);
    *tunnel = (struct tunnel){.server = server,
                              .link.data = tunnel,
                              .accepted_ms = uv_now(server->loop),
                              .session = tls_begin_session(server->identity, fd),
                              .outer.fd = -1,
                              .inner.fd = -1,
                              .deadline.data = tunnel,
                              .open_handles = 1,
                              .inward = g_byte_array_new(),
                              .outward = g_byte_array_new()};
    g_strlcpy(tunnel->peer, peer, sizeof tunnel->peer);
    g_queue_push_tail_link(&server->tunnels, &tunnel->link);
    uv_timer_init(server->loop, &tunnel->deadline);
    uv_timer_start(&tunnel->deadline, on_deadline, REQUEST_TIMEOUT_MS, 0);
    if (open_end(tunnel, &tunnel->outer, fd) && tunnel->session)
        watch(&tunnel->outer, UV_READABLE, on_outer);
    else
        close_tunnel(tunnel);
}

bool tunnel_close_if_idle(struct tunnel *tunnel)
{
    bool is_idle = tunnel->inner.fd < 0;
    if (is_idle)
        close_tunnel(tunnel);
    return is_idle;
}

void tunnel_flush_and_close(struct tunnel *tunnel)
{
    while (tunnel->inner.fd >= 0 && pass_outward(tunnel) == FLOW_MOVED)
        continue;
    close_tunnel(tunnel);
}

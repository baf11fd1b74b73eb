/* WebSockets. A message goes straight to the kernel, with one system call and no polling. Only a
 * client whose socket is full gets a queue, and waits for the writable callback. */
#include <netinet/tcp.h>
#include <string.h>

#include "http/internal.h"

enum {
    /* A socket that is full for a moment, after a burst or a large frame, is not yet behind. */
    GRACE_MS = 200,
    MAX_WAITING_OFFERS = 8,
    MAX_WAITING = 256,
    CLOSE_TIMEOUT_S = 3,
    CLOSE_OPCODE = 0x88,
    MAX_CLOSE_REASON_BYTES = 123,
};

struct websocket_message {
    size_t size;
    enum lws_write_protocol kind;
    unsigned char buffer[]; /* LWS_PRE bytes for the frame's header, then the payload */
};

static struct websocket_message *message_create(enum lws_write_protocol kind, const void *bytes,
                                                size_t size)
{
    struct websocket_message *message = g_rc_box_alloc(sizeof *message + LWS_PRE + size);
    message->size = size;
    message->kind = kind;
    if (size > 0)
        memcpy(message->buffer + LWS_PRE, bytes, size);
    return message;
}

struct websocket_message *websocket_message_binary(const void *bytes, size_t size)
{
    return message_create(LWS_WRITE_BINARY, bytes, size);
}

struct websocket_message *websocket_message_text(const char *text)
{
    return message_create(LWS_WRITE_TEXT, text, strlen(text));
}

void websocket_message_unref(struct websocket_message *message)
{
    if (message)
        g_rc_box_release(message);
}

static void abort_socket(struct websocket *socket)
{
    socket->is_closing = true;
    g_queue_clear_full(&socket->waiting, g_rc_box_release);
    server_drop_after(socket->wsi, LWS_TO_KILL_ASYNC);
}

static void write_message(struct websocket *socket, struct websocket_message *message)
{
    if (lws_write(socket->wsi, message->buffer + LWS_PRE, message->size, message->kind) < 0)
        abort_socket(socket);
}

static bool is_blocked(const struct websocket *socket)
{
    return socket->waiting.length > 0 || lws_partial_buffered(socket->wsi);
}

static void deliver(struct websocket *socket, struct websocket_message *message)
{
    if (is_blocked(socket)) {
        g_queue_push_tail(&socket->waiting, g_rc_box_acquire(message));
        lws_callback_on_writable(socket->wsi);
        return;
    }
    socket->blocked_since_ms = uv_now(socket->server->loop);
    write_message(socket, message);
}

static bool is_behind(const struct websocket *socket)
{
    return is_blocked(socket) &&
           (socket->waiting.length >= MAX_WAITING_OFFERS ||
            uv_now(socket->server->loop) - socket->blocked_since_ms > GRACE_MS);
}

bool websocket_offer(struct websocket *socket, struct websocket_message *message)
{
    if (socket->is_closing || is_behind(socket))
        return false;
    deliver(socket, message);
    return true;
}

void websocket_send(struct websocket *socket, struct websocket_message *message)
{
    if (socket->is_closing)
        return;
    if (socket->waiting.length >= MAX_WAITING)
        abort_socket(socket);
    else
        deliver(socket, message);
}

void socket_on_writable(struct websocket *socket)
{
    while (socket->waiting.length > 0 && !lws_partial_buffered(socket->wsi)) {
        struct websocket_message *message = g_queue_pop_head(&socket->waiting);
        write_message(socket, message);
        websocket_message_unref(message);
    }
    if (socket->waiting.length > 0)
        lws_callback_on_writable(socket->wsi);
}

/* The close frame is sent as plain bytes, so that the connection stays open and reading until the
 * client answers it. On libuv, libwebsockets' own close can hang up before the frame is out. */
void websocket_close(struct websocket *socket, uint16_t code, const char *reason)
{
    if (socket->is_closing)
        return;
    const char *end = reason = reason ? reason : "";
    g_utf8_validate(reason, (gssize)strnlen(reason, MAX_CLOSE_REASON_BYTES), &end);
    size_t reason_bytes = (size_t)(end - reason);
    uint8_t frame[4 + MAX_CLOSE_REASON_BYTES] = {CLOSE_OPCODE, (uint8_t)(2 + reason_bytes),
                                                 (uint8_t)(code >> 8), (uint8_t)code};
    memcpy(frame + 4, reason, reason_bytes);
    struct websocket_message *message = message_create(LWS_WRITE_HTTP, frame, 4 + reason_bytes);
    server_drop_after(socket->wsi, CLOSE_TIMEOUT_S);
    deliver(socket, message);
    websocket_message_unref(message);
    socket->is_closing = true;
}

bool socket_on_peer_close(struct websocket *socket)
{
    bool needs_answer = !socket->is_closing;
    socket->is_closing = true;
    g_queue_clear_full(&socket->waiting, g_rc_box_release);
    return needs_answer;
}

static void refuse_oversized(struct websocket *socket)
{
    g_autofree char *reason =
        g_strdup_printf("a message may be at most %zu bytes (max_message_bytes)",
                        socket->server->max_message_bytes);
    g_autofree char *fields = g_strdup_printf("\"code\":\"limit\",\"message\":\"%s\"", reason);
    g_autofree char *text =
        g_strdup_printf("{\"type\":\"error\",%s,\"error\":{%s}}", fields, fields);
    struct websocket_message *message = websocket_message_text(text);
    websocket_send(socket, message);
    websocket_message_unref(message);
    websocket_close(socket, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE, reason);
}

static void finish_message(struct websocket *socket)
{
    g_autoptr(GByteArray) message = g_steal_pointer(&socket->incoming);
    size_t size = message->len;
    const char *bytes = (const char *)g_byte_array_append(message, (const guint8 *)"", 1)->data;
    bool is_text = !lws_frame_is_binary(socket->wsi);
    if (is_text && !g_utf8_validate_len(bytes, size, NULL))
        websocket_close(socket, LWS_CLOSE_STATUS_INVALID_PAYLOAD,
                        "text must be UTF-8, with no NUL");
    else
        socket->server->handlers.on_message(socket->owner, bytes, size, is_text);
}

void socket_on_receive(struct websocket *socket, const void *bytes, size_t size)
{
    if (socket->is_closing)
        return;
    if (!socket->incoming)
        socket->incoming = g_byte_array_new();
    size_t room = socket->server->max_message_bytes - socket->incoming->len;
    size_t announced = lws_remaining_packet_payload(socket->wsi);
    if (size > room || announced > room - size) {
        refuse_oversized(socket);
        return;
    }
    if (size > 0)
        g_byte_array_append(socket->incoming, bytes, (guint)size);
    if (announced == 0 && lws_is_final_fragment(socket->wsi))
        finish_message(socket);
}

void socket_on_open(struct websocket *socket, struct http_server *server, struct lws *wsi,
                    void *owner)
{
    *socket = (struct websocket){.server = server, .link.data = socket, .wsi = wsi, .owner = owner};
    int unsent_bytes = UNSENT_BYTES;
    setsockopt(lws_get_socket_fd(wsi), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes,
               sizeof unsent_bytes);
    g_queue_push_tail_link(&server->sockets, &socket->link);
    server->handlers.on_open(owner, socket);
}

void socket_on_closed(struct websocket *socket)
{
    struct http_server *server = socket->server;
    socket->is_closing = true;
    g_queue_unlink(&server->sockets, &socket->link);
    g_queue_clear_full(&socket->waiting, g_rc_box_release);
    g_clear_pointer(&socket->incoming, g_byte_array_unref);
    server->handlers.on_close(socket->owner);
    socket->server = NULL;
}

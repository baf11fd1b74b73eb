/* WebSockets. A message goes straight to the kernel, with one system call and no polling. Only a
 * client whose socket is full gets a queue, and waits for the writable callback. */
#include <string.h>

#include "http/listener.h"
#include "http/websocket_list.h"

enum {
    /* A socket that is full for a moment, after a burst or a large frame, is not yet behind. */
    GRACE_MS = 200,
    MAX_WAITING_OFFERS = 8,
    MAX_WAITING = 256,
    /* What a socket does not take at once stays in memory. Guests share a budget for that, which
     * only large messages count against. */
    LARGE_MESSAGE_BYTES = 32 << 10,
    MAX_HELD_BYTES = 32 << 20,
    MAX_HOLDING_MS = 3000,
    RATIONED_MS = 1000,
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

static void release_budget(struct websocket *socket)
{
    if (socket->held_bytes > 0)
        g_queue_unlink(&socket->list->holders, &socket->holder_link);
    socket->list->held_bytes -= socket->held_bytes;
    socket->held_bytes = 0;
}

static void stop_sending(struct websocket *socket)
{
    socket->is_closing = true;
    g_queue_clear_full(&socket->waiting, g_rc_box_release);
    release_budget(socket);
}

static void abort_socket(struct websocket *socket)
{
    stop_sending(socket);
    lws_set_timeout(socket->wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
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
    socket->blocked_since_ms = uv_now(socket->list->loop);
    write_message(socket, message);
}

static bool is_behind(const struct websocket *socket)
{
    return is_blocked(socket) && (socket->waiting.length >= MAX_WAITING_OFFERS ||
                                  uv_now(socket->list->loop) - socket->blocked_since_ms > GRACE_MS);
}

/* Makes room by hanging up on guests who have stopped reading. While there is still too little,
 * each gets one large message a second, or the first in line would get them all. */
static bool fits_budget(struct websocket *socket, size_t size)
{
    struct websocket_list *list = socket->list;
    uint64_t now_ms = uv_now(list->loop);
    while (list->held_bytes + size > MAX_HELD_BYTES && list->holders.head) {
        struct websocket *oldest = list->holders.head->data;
        if (now_ms < oldest->blocked_since_ms + MAX_HOLDING_MS) {
            list->rationed_until_ms = now_ms + RATIONED_MS;
            return false;
        }
        abort_socket(oldest);
    }
    return now_ms >= list->rationed_until_ms || now_ms >= socket->large_offer_ms + RATIONED_MS;
}

static void charge_budget(struct websocket *socket, size_t size)
{
    socket->large_offer_ms = uv_now(socket->list->loop);
    if (socket->is_closing || !is_blocked(socket))
        return;
    if (socket->held_bytes == 0)
        g_queue_push_tail_link(&socket->list->holders, &socket->holder_link);
    socket->held_bytes += size;
    socket->list->held_bytes += size;
    lws_callback_on_writable(socket->wsi);
}

bool websocket_offer(struct websocket *socket, struct websocket_message *message)
{
    bool is_budgeted = message->size > LARGE_MESSAGE_BYTES && !socket->has_token;
    if (socket->is_closing || is_behind(socket) ||
        (is_budgeted && !fits_budget(socket, message->size)))
        return false;
    deliver(socket, message);
    if (is_budgeted)
        charge_budget(socket, message->size);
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

static void on_writable(struct websocket *socket)
{
    while (socket->waiting.length > 0 && !lws_partial_buffered(socket->wsi)) {
        struct websocket_message *message = g_queue_pop_head(&socket->waiting);
        write_message(socket, message);
        websocket_message_unref(message);
    }
    if (is_blocked(socket))
        lws_callback_on_writable(socket->wsi);
    else
        release_budget(socket);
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
    lws_set_timeout(socket->wsi, PENDING_TIMEOUT_USER_OK, CLOSE_TIMEOUT_S);
    deliver(socket, message);
    websocket_message_unref(message);
    socket->is_closing = true;
}

/* Returns whether libwebsockets should answer with a close frame. */
static bool on_peer_close(struct websocket *socket)
{
    bool needs_answer = !socket->is_closing;
    stop_sending(socket);
    return needs_answer;
}

static void refuse_oversized(struct websocket *socket)
{
    g_autofree char *reason = g_strdup_printf(
        "a message may be at most %zu bytes (max_message_bytes)", socket->list->max_message_bytes);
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
        socket->owner.on_message(socket->owner.context, bytes, size, is_text);
}

static void on_receive(struct websocket *socket, const void *bytes, size_t size)
{
    if (socket->is_closing)
        return;
    if (!socket->incoming)
        socket->incoming = g_byte_array_new();
    size_t room = socket->list->max_message_bytes - socket->incoming->len;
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

static void on_closed(struct websocket *socket)
{
    stop_sending(socket);
    g_queue_unlink(&socket->list->open, &socket->link);
    g_clear_pointer(&socket->incoming, g_byte_array_unref);
    socket->owner.on_close(socket->owner.context);
    socket->list = NULL;
}

bool websocket_on_event(struct websocket *socket, enum lws_callback_reasons reason, const void *in,
                        size_t size)
{
    switch (reason) {
    case LWS_CALLBACK_RECEIVE:
        on_receive(socket, in, size);
        return true;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        on_writable(socket);
        return true;
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
        return on_peer_close(socket);
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        on_closed(socket);
        return true;
    default:
        return true;
    }
}

void websocket_list_add(struct websocket_list *list, struct websocket *socket, struct lws *wsi,
                        struct websocket_owner owner)
{
    *socket = (struct websocket){
        .list = list, .link.data = socket, .holder_link.data = socket, .wsi = wsi, .owner = owner};
    socket_limit_unsent(lws_get_socket_fd(wsi));
    g_queue_push_tail_link(&list->open, &socket->link);
    owner.on_open(owner.context, socket);
}

void websocket_list_close(struct websocket_list *list)
{
    for (GList *link = list->open.head, *next = NULL; link; link = next) {
        struct websocket *socket = link->data;
        next = link->next;
        websocket_close(socket, LWS_CLOSE_STATUS_GOINGAWAY, "the server is stopping");
        on_closed(socket);
    }
}

#include "http/request_reader.h"

#include "http/connection_list.h"

enum {
    TLS_HANDSHAKE_RECORD = 0x16
};

static bool refuse_head(struct connection *connection)
{
    const struct request_head *head = &connection->head;
    return connection_refuse(connection, head->refusal.status, head->refusal.code,
                             head->refusal.message);
}

static bool read_head(struct connection *connection)
{
    connection->request = (struct http_request){.peer = connection->peer, .body = ""};
    connection->body = g_string_new(NULL);
    return request_head_read(&connection->head, connection->wsi, connection->list->max_body_bytes,
                             &connection->request) ||
           refuse_head(connection);
}

static void on_head(struct connection *connection)
{
    if (!read_head(connection))
        return;
    if (connection->head.content_length == 0) {
        connection_complete_request(connection);
        return;
    }
    connection->phase = PHASE_BODY;
    if (connection->head.expects_continue) { /* libwebsockets never answers it */
        g_string_append(connection->response.unsent, "HTTP/1.1 100 Continue\r\n\r\n");
        connection_flush(connection);
    }
}

static void on_body(struct connection *connection, const char *bytes, size_t size)
{
    if (connection->phase == PHASE_COMPLETE && connection->head.has_unknown_length && size > 0)
        connection_refuse(connection, 411, "length_required", "a body needs Content-Length");
    if (connection->phase != PHASE_BODY)
        return;
    size_t missing = connection->head.content_length - connection->body->len;
    g_string_append_len(connection->body, bytes, (gssize)MIN(size, missing));
    if (size >= missing)
        connection_complete_request(connection);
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
    if (!connection_list_leaves_room(connection->list, 1, 0))
        return connection_refuse(connection, 503, "busy",
                                 "the limit on open files admits no more viewers");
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
    struct lws *wsi = connection_detach(connection);
    connection_close(connection);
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

bool request_reader_on_event(struct connection *connection, struct lws *wsi,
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
    case LWS_CALLBACK_HTTP_BODY_COMPLETION: /* never let it repeat: see connection.c */
        return connection->body_completions++ == 0;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return connection->phase == PHASE_HEAD && on_upgrade(connection, in);
    case LWS_CALLBACK_ESTABLISHED:
        become_websocket(connection, session);
        return true;
    case LWS_CALLBACK_RAW_RX:
        return connection_refuse(connection, 400, "invalid",
                                 describe_foreign_input(connection, in, size));
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL: /* the last moment at which a reply can be written */
        if (connection->phase == PHASE_BODY)
            connection_refuse(connection, 400, "invalid", "the request ended before it was whole");
        return true;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY:
        connection_detach(connection);
        connection_linger(connection);
        return true;
    default:
        return true;
    }
}

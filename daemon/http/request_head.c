/* From libwebsockets' callbacks to one whole request for the handlers. */
#include <assert.h>
#include <string.h>

#include "http/internal.h"

static const struct refusal pipelined = {
    400, "invalid", "more bytes followed than Content-Length says; requests cannot be pipelined"};

static bool refuse(struct connection *connection, int status, const char *code, const char *message)
{
    reply_refuse(connection, (struct refusal){status, code, message});
    return false;
}

/* NULL if absent. The connection owns the result. */
static const char *header(struct connection *connection, enum lws_token_indexes token)
{
    int length = lws_hdr_total_length(connection->wsi, token);
    if (length <= 0)
        return NULL;
    /* The length leaves out the separators of a repeated header in some versions. */
    int capacity = length + 2 * HEAD_MAX_FIELDS;
    g_autofree char *raw = g_strnfill((size_t)capacity, '\0');
    lws_hdr_copy(connection->wsi, raw, capacity, token);
    char *value = g_utf8_make_valid(g_strstrip(raw), -1);
    g_ptr_array_add(connection->strings, value);
    return value;
}

static bool read_method_and_path(struct connection *connection)
{
    static const struct {
        enum lws_token_indexes token;
        const char *name;
    } methods[] = {
        {WSI_TOKEN_GET_URI, "GET"},         {WSI_TOKEN_HEAD_URI, "GET"},
        {WSI_TOKEN_POST_URI, "POST"},       {WSI_TOKEN_PUT_URI, "PUT"},
        {WSI_TOKEN_PATCH_URI, "PATCH"},     {WSI_TOKEN_DELETE_URI, "DELETE"},
        {WSI_TOKEN_OPTIONS_URI, "OPTIONS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        connection->request.path = header(connection, methods[i].token);
        if (connection->request.path) {
            connection->request.method = methods[i].name;
            connection->is_head = methods[i].token == WSI_TOKEN_HEAD_URI;
            return true;
        }
    }
    return refuse(connection, 400, "invalid", "the request has no path");
}

static bool add_parameter(struct connection *connection, char *pair)
{
    char *equals = strchr(pair, '=');
    if (equals)
        *equals = '\0';
    if (cJSON_GetObjectItemCaseSensitive(connection->query, pair)) {
        g_autofree char *message = g_strdup_printf("the query gives %s twice", pair);
        return refuse(connection, 400, "invalid", message);
    }
    cJSON_AddStringToObject(connection->query, pair, equals ? equals + 1 : "");
    return true;
}

static bool read_query(struct connection *connection)
{
    connection->request.query = connection->query = cJSON_CreateObject();
    int capacity = lws_hdr_total_length(connection->wsi, WSI_TOKEN_HTTP_URI_ARGS) + 2;
    g_autofree char *pair = g_strnfill((size_t)capacity, '\0');
    for (int i = 0;; i++) {
        int length =
            lws_hdr_copy_fragment(connection->wsi, pair, capacity, WSI_TOKEN_HTTP_URI_ARGS, i);
        if (length < 0)
            return true;
        /* libwebsockets puts a slash in place of nothing after a final "?" or "&". */
        bool is_empty = length == 0 || !*pair || strcmp(pair, "/") == 0;
        if (!is_empty && !add_parameter(connection, pair))
            return false;
    }
}

static bool read_head(struct connection *connection)
{
    struct http_request *request = &connection->request;
    request->peer = connection->peer;
    request->host = header(connection, WSI_TOKEN_HOST);
    request->origin = header(connection, WSI_TOKEN_ORIGIN);
    request->authorization = header(connection, WSI_TOKEN_HTTP_AUTHORIZATION);
    request->forwarded_for = header(connection, WSI_TOKEN_X_FORWARDED_FOR);
    request->if_none_match = header(connection, WSI_TOKEN_HTTP_IF_NONE_MATCH);
    request->body = "";
    return read_method_and_path(connection) && read_query(connection);
}

/* No Content-Length means no body, as from "curl -X POST". */
static bool read_content_length(struct connection *connection)
{
    const char *text = header(connection, WSI_TOKEN_HTTP_CONTENT_LENGTH);
    bool has_unmeasured_body =
        !text && connection->early_bytes > 0 && connection->request.method[0] == 'P';
    if (header(connection, WSI_TOKEN_HTTP_TRANSFER_ENCODING) || has_unmeasured_body)
        return refuse(connection, 411, "length_required",
                      "a body needs Content-Length, and cannot be chunked");
    if (!text)
        return true;
    if (!*text || text[strspn(text, "0123456789")] != '\0')
        return refuse(connection, 400, "invalid", "Content-Length must be one whole number");
    size_t limit = connection->server->max_body_bytes;
    guint64 length;
    if (!g_ascii_string_to_unsigned(text, 10, 0, limit, &length, NULL)) {
        g_autofree char *message = g_strdup_printf("the body is larger than %zu bytes", limit);
        return refuse(connection, 413, "too_large", message);
    }
    connection->content_length = (size_t)length;
    return true;
}

static bool honour_expectation(struct connection *connection)
{
    const char *expectation = header(connection, WSI_TOKEN_HTTP_EXPECT);
    if (!expectation)
        return true;
    if (g_ascii_strcasecmp(expectation, "100-continue") != 0)
        return refuse(connection, 417, "invalid", "Expect may only be 100-continue");
    reply_send_continue(connection);
    return true;
}

static bool dispatch(struct connection *connection)
{
    const struct http_handlers *handlers = &connection->server->handlers;
    connection->request.body = connection->body->str;
    connection->request.body_bytes = connection->body->len;
    connection_await_handler(connection);
    handlers->on_request(handlers->context, &connection->request);
    return true;
}

bool request_on_head(struct connection *connection)
{
    if (connection->phase != PHASE_PARSING || !read_head(connection) ||
        !read_content_length(connection))
        return false;
    if (connection->content_length == 0)
        return dispatch(connection);
    if (connection->early_bytes > connection->content_length) {
        reply_refuse(connection, pipelined);
        return false;
    }
    connection->phase = PHASE_BODY;
    return honour_expectation(connection);
}

bool request_on_body(struct connection *connection, const char *bytes, size_t size)
{
    if (connection->phase != PHASE_BODY)
        return true;
    if (size > connection->content_length - connection->body->len) {
        reply_refuse(connection, pipelined);
        return false;
    }
    g_string_append_len(connection->body, bytes, (gssize)size);
    return true;
}

bool request_on_body_end(struct connection *connection)
{
    if (connection->phase == PHASE_BODY)
        return dispatch(connection);
    /* An empty POST ends once. Any other repeat comes from pipelining, and would never stop. */
    return connection->content_length == 0 && connection->phase != PHASE_PARSING;
}

static bool check_handshake(struct connection *connection)
{
    const char *options = header(connection, WSI_TOKEN_CONNECTION);
    if (strcmp(connection->request.method, "GET") != 0 || connection->is_head || !options ||
        !strcasestr(options, "upgrade") || !header(connection, WSI_TOKEN_KEY) ||
        !connection->request.host)
        return refuse(connection, 400, "invalid",
                      "a WebSocket needs GET, Host, Connection: Upgrade and Sec-WebSocket-Key");
    if (header(connection, WSI_TOKEN_PROTOCOL))
        return refuse(connection, 400, "invalid", "this WebSocket has no subprotocols");
    if (!server_has_room_for_socket(connection->server))
        return refuse(connection, 503, "busy", "the limit on open files admits no more viewers");
    return true;
}

bool request_on_upgrade(struct connection *connection, char *protocol)
{
    if (g_ascii_strcasecmp(protocol, "websocket") != 0) {
        /* Java's client offers h2c unasked. libwebsockets looks at the name again after this call,
         * and with none it goes on in HTTP/1.1. */
        protocol[0] = '\0';
        return true;
    }
    if (!read_head(connection) || !check_handshake(connection))
        return false;
    const struct http_handlers *handlers = &connection->server->handlers;
    connection->socket_owner = handlers->on_upgrade(handlers->context, &connection->request);
    if (!connection->socket_owner) {
        assert(connection->phase == PHASE_REPLYING);
        return false;
    }
    connection->phase = PHASE_UPGRADING;
    return true;
}

void http_defer(struct http_request *request, void (*on_abandon)(void *context), void *context)
{
    struct connection *connection = (struct connection *)request;
    connection->on_abandon = on_abandon;
    connection->abandon_context = context;
}

void request_abandon(struct connection *connection)
{
    void (*on_abandon)(void *context) = connection->on_abandon;
    connection->on_abandon = NULL;
    if (on_abandon)
        on_abandon(connection->abandon_context);
}

/* Writes replies, a piece at a time as the client takes them. */
#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "http/internal.h"

enum {
    PIECE_BYTES = 128 * 1024
};

static const char *reason_phrase(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {201, "Created"},
        {204, "No Content"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {411, "Length Required"},
        {413, "Content Too Large"},
        {414, "URI Too Long"},
        {417, "Expectation Failed"},
        {426, "Upgrade Required"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {503, "Service Unavailable"},
        {505, "HTTP Version Not Supported"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "";
}

static void append_header(GString *head, const char *name, const char *value)
{
    g_autofree char *one_line = g_strdelimit(g_strdup(value), "\r\n", ' ');
    g_string_append_printf(head, "%s: %s\r\n", name, one_line);
}

/* Always "Connection: close": a second request on a connection can hang libwebsockets 4.1. */
GString *reply_format_head(const struct http_reply *reply, int64_t length_bytes)
{
    GString *head = g_string_new(NULL);
    g_string_printf(head, "HTTP/1.1 %d %s\r\nConnection: close\r\n", reply->status,
                    reason_phrase(reply->status));
    if (reply->status != 204 && reply->status != 304 && length_bytes >= 0)
        g_string_append_printf(head, "Content-Length: %" PRId64 "\r\n", length_bytes);
    if (reply->content_type)
        append_header(head, "Content-Type", reply->content_type);
    for (const char *const *header = reply->headers; header && *header; header += 2)
        append_header(head, header[0], header[1]);
    return g_string_append(head, "\r\n");
}

static GString *format_head(const struct http_reply *reply)
{
    return reply_format_head(reply, reply->body ? (int64_t)g_bytes_get_size(reply->body) : 0);
}

static struct http_reply error_reply(struct refusal refusal, const char *const *headers)
{
    g_autofree char *message = g_utf8_make_valid(refusal.message, -1);
    cJSON *root = cJSON_CreateObject();
    cJSON *error = cJSON_AddObjectToObject(root, "error");
    cJSON_AddStringToObject(error, "code", refusal.code);
    cJSON_AddStringToObject(error, "message", message);
    char *text = cJSON_PrintUnformatted(root);
    cJSON_Delete(root);
    GBytes *body = g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text);
    return (struct http_reply){refusal.status, "application/json", body, headers};
}

/* libwebsockets keeps what the kernel does not take, and wants spare room in front. */
static bool write_bytes(struct lws *wsi, const GString *head, const char *body, size_t body_bytes)
{
    g_autoptr(GString) buffer = g_string_set_size(g_string_new(NULL), LWS_PRE);
    if (head)
        g_string_append(buffer, head->str);
    g_string_append_len(buffer, body, (gssize)body_bytes);
    return lws_write(wsi, (unsigned char *)buffer->str + LWS_PRE, buffer->len - LWS_PRE,
                     LWS_WRITE_HTTP) >= 0;
}

static bool send_piece(struct connection *connection, const GString *head)
{
    size_t total_bytes = 0;
    const char *body =
        connection->reply_body ? g_bytes_get_data(connection->reply_body, &total_bytes) : NULL;
    size_t offset = connection->reply_sent_bytes;
    size_t size = MIN(total_bytes - offset, PIECE_BYTES);
    connection->reply_sent_bytes += size;
    return (head || size > 0) &&
           write_bytes(connection->wsi, head, size > 0 ? body + offset : "", size);
}

bool reply_send_more(struct connection *connection)
{
    /* A write of nothing sends what libwebsockets has kept. */
    if (lws_partial_buffered(connection->wsi))
        return lws_write(connection->wsi, NULL, 0, LWS_WRITE_HTTP) >= 0;
    return send_piece(connection, NULL);
}

void http_respond(struct http_request *request, const struct http_reply *reply)
{
    struct connection *connection = (struct connection *)request;
    assert(connection->wsi && connection->phase < PHASE_REPLYING);
    g_autoptr(GString) head = format_head(reply);
    connection->on_abandon = NULL;
    if (connection->is_head)
        g_bytes_unref(reply->body);
    else
        connection->reply_body = reply->body;
    send_piece(connection, head);
    connection_await_reader(connection);
}

void http_respond_error(struct http_request *request, int status, const char *code,
                        const char *message, const char *const *headers)
{
    struct http_reply reply = error_reply((struct refusal){status, code, message}, headers);
    http_respond(request, &reply);
}

void reply_refuse(struct connection *connection, struct refusal refusal)
{
    request_abandon(connection);
    http_respond_error(&connection->request, refusal.status, refusal.code, refusal.message, NULL);
}

void reply_refuse_directly(int fd, struct refusal refusal)
{
    struct http_reply reply = error_reply(refusal, NULL);
    g_autoptr(GBytes) body = reply.body;
    g_autoptr(GString) text = format_head(&reply);
    g_string_append_len(text, g_bytes_get_data(body, NULL), (gssize)g_bytes_get_size(body));
    /* So little always fits into a socket that has sent nothing yet. */
    send(fd, text->str, text->len, MSG_NOSIGNAL);
}

void reply_send_continue(struct connection *connection)
{
    static const char interim[] = "HTTP/1.1 100 Continue\r\n\r\n";
    write_bytes(connection->wsi, NULL, interim, sizeof interim - 1);
}

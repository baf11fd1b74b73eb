#include "http/response.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/socket.h>

enum {
    FLUSH_BYTES = 128 * 1024 /* of a body, before the rest of the loop has its turn */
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
        {206, "Partial Content"},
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
        {416, "Range Not Satisfiable"},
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

void response_add_head(struct response *response, const struct http_reply *reply,
                       int64_t length_bytes, bool keeps_alive)
{
    GString *head = response->unsent;
    g_string_append_printf(head, "HTTP/1.1 %d %s\r\n", reply->status, reason_phrase(reply->status));
    append_header(head, "Connection", keeps_alive ? "keep-alive" : "close");
    if (reply->status != 204 && reply->status != 304 && length_bytes >= 0)
        g_string_append_printf(head, "Content-Length: %" PRId64 "\r\n", length_bytes);
    if (reply->content_type)
        append_header(head, "Content-Type", reply->content_type);
    for (const char *const *header = reply->headers; header && *header; header += 2)
        append_header(head, header[0], header[1]);
    g_string_append(head, "\r\n");
}

struct http_reply response_error(int status, const char *code, const char *message,
                                 const char *const *headers)
{
    g_autofree char *valid_message = g_utf8_make_valid(message, -1);
    cJSON *root = cJSON_CreateObject();
    cJSON *error = cJSON_AddObjectToObject(root, "error");
    cJSON_AddStringToObject(error, "code", code);
    cJSON_AddStringToObject(error, "message", valid_message);
    char *text = cJSON_PrintUnformatted(root);
    cJSON_Delete(root);
    GBytes *body = g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text);
    return (struct http_reply){status, "application/json", body, headers};
}

static size_t body_bytes_left(const struct response *response)
{
    return response->body ? g_bytes_get_size(response->body) - response->body_offset : 0;
}

bool response_is_sent(const struct response *response)
{
    return response->unsent->len == 0 && body_bytes_left(response) == 0;
}

/* Returns how many bytes were taken, or -1. lws_write will not do: after a partial write on a
 * paused connection, libwebsockets spins for as long as the socket is writable. */
static ssize_t write_some(int fd, SSL *tls, const char *bytes, size_t size)
{
    if (!tls) {
        ssize_t sent = send(fd, bytes, size, MSG_NOSIGNAL);
        return sent < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : sent;
    }
    ERR_clear_error();
    int sent = SSL_write(tls, bytes, (int)MIN(size, SSL3_RT_MAX_PLAIN_LENGTH));
    if (sent > 0)
        return sent;
    return SSL_get_error(tls, sent) == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

bool response_flush(struct response *response, int fd, SSL *tls)
{
    GString *unsent = response->unsent;
    size_t more = MIN(body_bytes_left(response), FLUSH_BYTES - MIN(unsent->len, FLUSH_BYTES));
    if (more > 0) {
        const char *body = g_bytes_get_data(response->body, NULL);
        g_string_append_len(unsent, body + response->body_offset, (gssize)more);
        response->body_offset += more;
    }
    size_t total = 0;
    ssize_t sent = 0;
    while (total < unsent->len &&
           (sent = write_some(fd, tls, unsent->str + total, unsent->len - total)) > 0)
        total += (size_t)sent;
    g_string_erase(unsent, 0, (gssize)total);
    return sent >= 0;
}

#include "http/request_head.h"

#include <string.h>

enum {
    MAX_LENGTH_DIGITS = 20
};

static const struct method {
    enum lws_token_indexes token;
    const char *name;
} methods[] = {
    {WSI_TOKEN_GET_URI, "GET"},         {WSI_TOKEN_HEAD_URI, "GET"},
    {WSI_TOKEN_POST_URI, "POST"},       {WSI_TOKEN_PUT_URI, "PUT"},
    {WSI_TOKEN_PATCH_URI, "PATCH"},     {WSI_TOKEN_DELETE_URI, "DELETE"},
    {WSI_TOKEN_OPTIONS_URI, "OPTIONS"},
};

static char *keep(struct request_head *head, char *text)
{
    g_ptr_array_add(head->strings, text);
    return text;
}

static bool refuse(struct request_head *head, int status, const char *code, const char *message)
{
    head->refusal.status = status;
    head->refusal.code = code;
    head->refusal.message = message;
    return false;
}

static bool refuse_url(struct request_head *head)
{
    return refuse(head, 400, "invalid",
                  "the URL must be a path and query in percent-encoded UTF-8");
}

/* NULL if absent. The head owns the result. */
static char *raw_header(struct request_head *head, struct lws *wsi, enum lws_token_indexes token)
{
    int length = lws_hdr_total_length(wsi, token);
    if (length <= 0)
        return NULL;
    int capacity = length + 2 * WSI_TOKEN_COUNT; /* with the separators of a repeated header */
    char *text = keep(head, g_strnfill((size_t)capacity, '\0'));
    lws_hdr_copy(wsi, text, capacity, token);
    return text;
}

static const char *header(struct request_head *head, struct lws *wsi, enum lws_token_indexes token)
{
    char *raw = raw_header(head, wsi, token);
    return raw ? keep(head, g_utf8_make_valid(g_strstrip(raw), -1)) : NULL;
}

static const struct method *find_method(struct lws *wsi)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (lws_hdr_total_length(wsi, methods[i].token) > 0)
            return &methods[i];
    return NULL;
}

bool request_head_has_begun(struct lws *wsi)
{
    return find_method(wsi) != NULL;
}

static bool check_size(struct request_head *head, struct lws *wsi, const struct method *method)
{
    if (lws_hdr_total_length(wsi, method->token) +
            lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_URI_ARGS) >
        HEAD_MAX_BYTES)
        return refuse(head, 414, "too_large", "the URL is longer than 32768 bytes");
    int total_bytes = 0;
    for (enum lws_token_indexes token = 0; token < WSI_TOKEN_COUNT; token++)
        total_bytes += lws_hdr_total_length(wsi, token);
    return total_bytes <= HEAD_MAX_BYTES ||
           refuse(head, 431, "too_large", "the request's headers are longer than 32768 bytes");
}

static bool read_request_line(struct request_head *head, struct lws *wsi,
                              struct http_request *request)
{
    const struct method *method = find_method(wsi);
    if (!method)
        return refuse_url(head);
    request->method = method->name;
    request->path = raw_header(head, wsi, method->token);
    head->omits_body = method->token == WSI_TOKEN_HEAD_URI;
    if (!check_size(head, wsi, method))
        return false;

    /* Bug in libwebsockets: %0A ends the request line, and the rest of the URL passes for a header.
     * The line then has no version. */
    const char *version = header(head, wsi, WSI_TOKEN_HTTP);
    if (!version || !g_str_has_prefix(version, "HTTP/") ||
        !g_utf8_validate(request->path, lws_hdr_total_length(wsi, method->token), NULL))
        return refuse_url(head);
    return g_str_equal(version, "HTTP/1.1") || g_str_equal(version, "HTTP/1.0") ||
           refuse(head, 505, "http_version", "this server speaks HTTP/1.1 and HTTP/1.0");
}

static bool add_parameter(struct request_head *head, char *pair)
{
    if (!g_utf8_validate(pair, -1, NULL))
        return refuse_url(head);
    char *equals = strchr(pair, '=');
    if (equals)
        *equals = '\0';
    if (cJSON_GetObjectItemCaseSensitive(head->query, pair))
        return refuse(head, 400, "invalid",
                      keep(head, g_strdup_printf("the query gives %s twice", pair)));
    cJSON_AddStringToObject(head->query, pair, equals ? equals + 1 : "");
    return true;
}

static bool read_query(struct request_head *head, struct lws *wsi)
{
    int capacity = lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_URI_ARGS) + 2;
    g_autofree char *pair = g_strnfill((size_t)capacity, '\0');
    for (int i = 0;; i++) {
        int length = lws_hdr_copy_fragment(wsi, pair, capacity, WSI_TOKEN_HTTP_URI_ARGS, i);
        if (length < 0)
            return true;
        /* Bug in libwebsockets: it puts a slash in place of nothing after a final "?" or "&". */
        bool is_empty = length == 0 || !*pair || g_str_equal(pair, "/");
        if (!is_empty && !add_parameter(head, pair))
            return false;
    }
}

/* libwebsockets does not decode chunks, and takes any text as a length. */
static bool read_content_length(struct request_head *head, struct lws *wsi, size_t max_bytes)
{
    if (header(head, wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING))
        return refuse(head, 411, "length_required",
                      "a body needs Content-Length, and cannot be chunked");
    const char *text = header(head, wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH);
    if (!text) {
        head->has_unknown_length = find_method(wsi)->name[0] == 'P';
        return true;
    }
    if (!*text || text[strspn(text, "0123456789")] != '\0')
        return refuse(head, 400, "invalid", "Content-Length must be one whole number");
    guint64 length;
    if (lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH) > MAX_LENGTH_DIGITS ||
        !g_ascii_string_to_unsigned(text, 10, 0, max_bytes, &length, NULL))
        return refuse(head, 413, "too_large",
                      keep(head, g_strdup_printf("the body is larger than %zu bytes", max_bytes)));
    head->content_length = (size_t)length;
    return true;
}

static bool read_expectation(struct request_head *head, struct lws *wsi)
{
    const char *expectation = header(head, wsi, WSI_TOKEN_HTTP_EXPECT);
    head->expects_continue = expectation != NULL;
    return !expectation || g_ascii_strcasecmp(expectation, "100-continue") == 0 ||
           refuse(head, 417, "invalid", "Expect may only be 100-continue");
}

static bool has_proxy_header(struct lws *wsi)
{
    static const char *const names[] = {
        "forwarded:", "x-forwarded-host:", "x-forwarded-proto:", "cf-connecting-ip:"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (lws_hdr_custom_length(wsi, names[i], (int)strlen(names[i])) >= 0)
            return true;
    return lws_hdr_total_length(wsi, WSI_TOKEN_X_FORWARDED_FOR) > 0 ||
           lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_X_REAL_IP) > 0 ||
           lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_VIA) > 0;
}

bool request_head_read(struct request_head *head, struct lws *wsi, size_t max_body_bytes,
                       struct http_request *request)
{
    head->strings = g_ptr_array_new_with_free_func(g_free);
    request->query = head->query = cJSON_CreateObject();
    request->host = header(head, wsi, WSI_TOKEN_HOST);
    request->origin = header(head, wsi, WSI_TOKEN_ORIGIN);
    request->authorization = header(head, wsi, WSI_TOKEN_HTTP_AUTHORIZATION);
    request->forwarded_for = header(head, wsi, WSI_TOKEN_X_FORWARDED_FOR);
    request->range = header(head, wsi, WSI_TOKEN_HTTP_RANGE);
    request->if_none_match = header(head, wsi, WSI_TOKEN_HTTP_IF_NONE_MATCH);
    request->is_forwarded = has_proxy_header(wsi);
    /* Only on request, as from every browser. A script may read until the connection ends, or fail
     * on one that was closed while it slept. */
    const char *options = header(head, wsi, WSI_TOKEN_CONNECTION);
    head->wants_keep_alive = options && g_ascii_strcasecmp(options, "keep-alive") == 0;
    return read_request_line(head, wsi, request) && read_query(head, wsi) &&
           read_content_length(head, wsi, max_body_bytes) && read_expectation(head, wsi);
}

bool request_head_check_upgrade(struct request_head *head, struct lws *wsi)
{
    const char *options = header(head, wsi, WSI_TOKEN_CONNECTION);
    if (find_method(wsi)->token != WSI_TOKEN_GET_URI || !options ||
        !strcasestr(options, "upgrade") || !header(head, wsi, WSI_TOKEN_KEY) ||
        !header(head, wsi, WSI_TOKEN_HOST))
        return refuse(head, 400, "invalid",
                      "a WebSocket needs GET, Host, Connection: Upgrade and Sec-WebSocket-Key");
    return !header(head, wsi, WSI_TOKEN_PROTOCOL) ||
           refuse(head, 400, "invalid", "this WebSocket has no subprotocols");
}

void request_head_clear(struct request_head *head)
{
    g_clear_pointer(&head->strings, g_ptr_array_unref);
    cJSON_Delete(head->query);
    *head = (struct request_head){0};
}

#include "http/reply.h"

#include <string.h>

static const struct {
    int status;
    const char *code;
} kinds[] = {
    [ERROR_NONE] = {500, "internal"},       [ERROR_USAGE] = {400, "invalid"},
    [ERROR_INVALID] = {400, "invalid"},     [ERROR_UNAUTHORIZED] = {401, "unauthorized"},
    [ERROR_FORBIDDEN] = {403, "forbidden"}, [ERROR_NOT_FOUND] = {404, "not_found"},
    [ERROR_CONFLICT] = {409, "conflict"},   [ERROR_LIMIT] = {429, "limit"},
    [ERROR_DEVICE] = {503, "unavailable"},  [ERROR_SYSTEM] = {500, "internal"},
};

/* Takes the JSON. Free the result with cJSON_free. */
static char *print(cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    if (!text)
        g_error("out of memory for JSON");
    cJSON_Delete(json);
    return text;
}

void reply_json(struct http_request *request, int status, cJSON *json)
{
    char *text = print(json);
    reply_json_bytes(request, status,
                     g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text));
}

void reply_json_bytes(struct http_request *request, int status, GBytes *body)
{
    static const char *const headers[] = {"Cache-Control", "no-store", "X-Content-Type-Options",
                                          "nosniff", NULL};
    http_respond(request, &(struct http_reply){status, "application/json", body, headers});
}

void reply_error(struct http_request *request, const struct error *err)
{
    static const char *const challenge[] = {"WWW-Authenticate", "Bearer", NULL};
    http_respond_error(request, kinds[err->code].status, kinds[err->code].code, err->text,
                       err->code == ERROR_UNAUTHORIZED ? challenge : NULL);
}

const char *reply_error_code(const struct error *err)
{
    return kinds[err->code].code;
}

struct websocket_message *reply_message(cJSON *json)
{
    char *text = print(json);
    struct websocket_message *message = websocket_message_text(text);
    cJSON_free(text);
    return message;
}

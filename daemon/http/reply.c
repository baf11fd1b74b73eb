#include "http/reply.h"

#include <string.h>

#include "base/json.h"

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

/* Takes the JSON. */
static char *print(cJSON *json)
{
    g_autoptr(cJSON) taken = json;
    return cJSON_PrintUnformatted(taken);
}

void reply_json(struct http_request *request, int status, cJSON *json)
{
    static const char *const headers[] = {"Cache-Control", "no-store", "X-Content-Type-Options",
                                          "nosniff", NULL};
    char *text = print(json);
    http_respond(request, &(struct http_reply){status, "application/json",
                                               g_bytes_new_take(text, strlen(text)), headers});
}

void reply_error(struct http_request *request, const struct error *err)
{
    static const char *const challenge[] = {"WWW-Authenticate", "Bearer", NULL};
    http_respond_error(request, kinds[err->code].status, kinds[err->code].code, err->text,
                       err->code == ERROR_UNAUTHORIZED ? challenge : NULL);
}

int reply_error_status(const struct error *err)
{
    return kinds[err->code].status;
}

const char *reply_error_code(const struct error *err)
{
    return kinds[err->code].code;
}

struct websocket_message *reply_message(cJSON *json)
{
    g_autofree char *text = print(json);
    return websocket_message_text(text);
}

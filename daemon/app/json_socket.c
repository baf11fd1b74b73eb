#include "app/json_socket.h"

#include "base/clock.h"
#include "http/reply.h"

static bool is_within_rate(struct json_socket *socket)
{
    unsigned limit = app_settings(socket->app)->max_messages_per_s;
    enum rate_result result = rate_limit_count(&socket->rate, limit, 1, clock_monotonic_s());
    if (result == RATE_ALLOWED)
        return true;
    struct error err;
    error_set(&err, ERROR_LIMIT, "too many messages: max_messages_per_s is %u", limit);
    if (result == RATE_FIRST_EXCESS)
        json_socket_send_error(socket, NULL, &err);
    if (result == RATE_FLOOD)
        websocket_close(socket->websocket, HTTP_CLOSE_POLICY, err.text);
    return false;
}

cJSON *json_socket_receive(struct json_socket *socket, const char *bytes, size_t size, bool is_text)
{
    if (!is_within_rate(socket))
        return NULL;
    struct error err = {ERROR_INVALID, "messages must be JSON text, not binary"};
    cJSON *request = is_text ? json_parse(bytes, size, &err) : NULL;
    if (!request)
        json_socket_send_error(socket, NULL, &err);
    return request;
}

void json_socket_send(struct json_socket *socket, const cJSON *request, cJSON *json)
{
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(request, "id");
    if (cJSON_IsNumber(id))
        cJSON_AddNumberToObject(json, "id", id->valuedouble);
    struct websocket_message *message = reply_message(json);
    websocket_send(socket->websocket, message);
    websocket_message_unref(message);
}

void json_socket_send_error(struct json_socket *socket, const cJSON *request,
                            const struct error *err)
{
    cJSON *detail = cJSON_CreateObject();
    cJSON_AddStringToObject(detail, "code", reply_error_code(err));
    cJSON_AddStringToObject(detail, "message", err->text);
    cJSON *json = cJSON_Duplicate(detail, true);
    cJSON_AddStringToObject(json, "type", "error");
    cJSON_AddItemToObject(json, "error", detail);
    json_socket_send(socket, request, json);
}

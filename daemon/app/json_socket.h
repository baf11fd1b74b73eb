/* A WebSocket whose client sends JSON requests, within max_messages_per_s. Loop thread. */
#pragma once

#include "app/app.h"
#include "http/rate_limit.h"
#include "http/websocket.h"

/* Lives in its owner, who fills in the first two fields. */
struct json_socket {
    const struct app *app;
    struct websocket *websocket;
    struct rate_limit rate;
};

/* The request in a message, which the caller owns. Returns NULL, having told the client why, for a
 * message that is no JSON or is past the limit. */
cJSON *json_socket_receive(struct json_socket *socket, const char *bytes, size_t size,
                           bool is_text);

/* Takes the JSON, and adds the `id` of the request, which may be NULL. */
void json_socket_send(struct json_socket *socket, const cJSON *request, cJSON *json);
void json_socket_send_error(struct json_socket *socket, const cJSON *request,
                            const struct error *err);

/* Replies in the API's shapes. Loop thread. */
#pragma once

#include "base/error.h"
#include "http/request.h"

/* Takes the JSON. */
void reply_json(struct http_request *request, int status, cJSON *json);
/* With the status that goes with the error's code. */
void reply_error(struct http_request *request, const struct error *err);
int reply_error_status(const struct error *err);
const char *reply_error_code(const struct error *err);

/* A socket message. Takes the JSON; the caller owns the result. */
struct websocket_message *reply_message(cJSON *json);

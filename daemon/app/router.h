/* Checks who is asking, and finds the route. These are the http_handlers of a server whose context
 * is the struct app. Loop thread. */
#pragma once

#include "app/route.h"

void router_on_request(void *context, struct http_request *request);
void *router_on_upgrade(void *context, struct http_request *request);
void router_on_open(void *owner, struct websocket *socket);
void router_on_message(void *owner, const char *bytes, size_t size, bool is_text);
void router_on_close(void *owner);

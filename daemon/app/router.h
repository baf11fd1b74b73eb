/* Checks who is asking, and finds the route. Loop thread. */
#pragma once

#include "app/route.h"

void router_handle_request(struct app *app, struct http_request *request);
/* Returns the socket's owner, or refuses the request and returns NULL. */
void *router_handle_upgrade(struct app *app, struct http_request *request);
void router_on_open(void *owner, struct websocket *socket);
void router_on_message(void *owner, const char *bytes, size_t size, bool is_text);
void router_on_close(void *owner);

/* Checks who is asking, and finds the route. Loop thread. */
#pragma once

#include "app/route.h"

void router_handle_request(struct services *services, struct net_request *request);
/* Returns the socket's owner, or refuses the request and returns NULL. */
void *router_handle_upgrade(struct services *services, struct net_request *request);
void router_on_open(void *owner, struct net_socket *socket);
void router_on_message(void *owner, const char *bytes, size_t size, bool is_text);
void router_on_close(void *owner);

/* Checks who is asking, and finds the route. Loop thread. */
#pragma once

#include "api/route.h"

void router_handle_request(struct services *services, struct net_request *request);
/* Returns the socket's owner, or refuses the request and returns NULL. */
void *router_handle_upgrade(struct services *services, struct net_request *request);

/* The routes that belong to no feature. Loop thread. */
#pragma once

#include "app/prometheus.h"
#include "app/route.h"

/* The http_handlers of a server whose context is the struct app. They check who is asking, and find
 * the route. */
void router_on_request(void *context, struct http_request *request);
struct websocket_owner router_on_upgrade(void *context, struct http_request *request);

route_handler route_page, route_openapi;
route_handler route_health, route_metrics;
route_handler route_status, route_access, route_capabilities;
route_handler route_get_config, route_patch_config;

/* The metrics that belong to no feature. */
extern const struct metric app_metrics[], receiver_metrics[];

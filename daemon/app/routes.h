/* The routes that belong to no feature. Loop thread. */
#pragma once

#include "app/prometheus.h"
#include "app/route.h"

route_handler route_page, route_openapi;
route_handler route_health, route_metrics, route_ticket;
route_handler route_status, route_access, route_capabilities;
route_handler route_get_config, route_patch_config;

/* The metrics that belong to no feature. */
extern const struct metric app_metrics[], receiver_metrics[];

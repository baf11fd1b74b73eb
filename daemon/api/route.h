/* What a route's handler is given, and the handlers. Loop thread. */
#pragma once

#include "api/audience.h"
#include "api/guard.h"
#include "api/station.h"
#include "net/request.h"

/* The parts that live as long as the server. */
struct services {
    uv_loop_t *loop;
    double started_s; /* monotonic */
    struct net_server *server;
    struct guard *guard; /* replaced by a reload */
    struct tickets *tickets;
    struct penalties *penalties;
    struct station *station;
    struct band_meters *band_meters;
    struct audience *audience;
    struct budget *budget;
    struct config_changes *config_changes;
    struct kept_integrations *kept_integrations;
};

struct call {
    struct services *services;
    struct net_request *request;
    struct guard_client client;
    bool is_owner;
    struct hub *hub; /* for routes under receivers/ID */
    const char *key; /* the last part of integrations/KEY */
};

/* Answers or defers the request, or returns false and leaves the error to be sent. */
typedef bool route_handler(const struct call *call, struct error *err);

route_handler route_page, route_openapi;
route_handler route_health, route_metrics, route_ticket;
route_handler route_status, route_access, route_capabilities, route_stream_without_upgrade;
route_handler route_get_config, route_patch_config;
route_handler route_spectrum, route_measure;
route_handler route_start_integration, route_get_integration, route_delete_integration;

/* What a route's handler is given, and the handlers. Loop thread. */
#pragma once

#include "app/receiver_list.h"
#include "features/stream/viewer_list.h"
#include "http/auth.h"
#include "http/request.h"

/* The parts that live as long as the server. */
struct app {
    uv_loop_t *loop;
    double started_s; /* monotonic */
    struct http_server *server;
    struct auth *auth; /* replaced by a reload */
    struct tickets *tickets;
    struct auth_throttle *auth_throttle;
    struct receiver_list *receivers;
    struct band_meters *band_meters;
    struct viewer_list *viewer_list;
    struct budget *budget;
    struct config_changes *config_changes;
    struct kept_integrations *kept_integrations;
    struct feature_instance *features;
};

/* The caller owns the result. Any thread. */
struct auth *app_create_auth(const struct settings *settings, struct error *err);

struct request_context {
    struct app *app;
    struct http_request *request;
    struct auth_client client;
    bool is_owner;
    struct dispatcher *dispatcher; /* for routes under receivers/ID */
    const char *key;               /* the last part of a pattern that ends in KEY */
    void *feature;                 /* the `self` of the feature that brought the route */
};

/* Answers or defers the request, or returns false and leaves the error to be sent. */
typedef bool route_handler(const struct request_context *ctx, struct error *err);

/* Takes over a WebSocket handshake. `admit` returns the owner that the others get, or NULL and an
 * error to send. The rest is as in net_handlers. */
struct socket_route {
    void *(*admit)(const struct request_context *ctx, struct error *err);
    void (*on_open)(void *owner, struct websocket *socket);
    void (*on_message)(void *owner, const char *bytes, size_t size, bool is_text);
    void (*on_close)(void *owner);
};

#define ROUTE_API "/api/v1/"
#define ROUTE_RECEIVER ROUTE_API "receivers/ID/"

enum route_access {
    FOR_ANYONE,
    FOR_READERS, /* anyone, unless the server is private */
    FOR_PLAYERS, /* the same, but ?ticket= does in place of the token */
    FOR_OWNER,
    FOR_TICKET_HOLDERS, /* the owner, but ?ticket= does in place of the token */
};

struct route {
    const char *method;
    const char *pattern; /* receivers/ID/NAME/KEY has a second variable part */
    route_handler *handle;
    enum route_access access;
    const struct socket_route *socket; /* for an upgrade at this path; may be NULL */
};

/* One file of a table that embed_files makes. A NULL name ends it. */
struct embedded_file {
    const char *name;
    const char *bytes;
    size_t size;
};

route_handler route_page, route_openapi;
route_handler route_health, route_metrics, route_ticket;
route_handler route_status, route_access, route_capabilities, route_stream_without_upgrade;
route_handler route_get_config, route_patch_config;
route_handler route_spectrum, route_measure;
route_handler route_start_integration, route_get_integration, route_delete_integration;

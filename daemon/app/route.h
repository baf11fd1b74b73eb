/* A route, and what its handler is given. Loop thread. */
#pragma once

#include "app/app.h"
#include "http/request.h"
#include "http/websocket.h"

struct request_context {
    struct app *app;
    struct http_request *request;
    struct auth_client client;
    bool is_owner;
    struct dispatcher *dispatcher;       /* for routes under receivers/ID */
    const char *key;                     /* the last part of a pattern that ends in KEY */
    void *daemon_state, *receiver_state; /* of the feature that brought the route */
};

/* Answers or defers the request, or returns false and leaves the error to be sent. */
typedef bool route_handler(const struct request_context *ctx, struct error *err);

/* Takes over a WebSocket handshake. `admit` returns the owner that the others get, or NULL and an
 * error to send. The rest is as in websocket_owner. */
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
    FOR_READERS,           /* anyone, unless the server is private */
    FOR_READERS_BY_TICKET, /* the same, but ?ticket= does in place of the token */
    FOR_OWNER,
    FOR_OWNER_BY_TICKET,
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

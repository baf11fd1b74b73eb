/* One HTTP request and its reply. Loop thread. */
#pragma once

#include <cJSON.h>
#include <glib.h>

#include "http/websocket.h"

/* Valid until http_respond is called or on_abandon returns. Absent headers are NULL. */
struct http_request {
    const char *method; /* "GET", "PATCH", ...; HEAD arrives as GET, and its body is left out */
    const char *path;   /* decoded, without the query */
    const cJSON *query; /* an object of decoded strings; a repeated name is refused with 400 */
    const char *host, *origin, *authorization, *forwarded_for, *if_none_match, *range;
    bool is_forwarded; /* it has a header that proxies add */
    bool has_token;    /* for the handler to set: see http_server_revoke */
    const char *peer;  /* the numeric address of the other end, without a port */
    const char *body;
    size_t body_bytes;
};

/* What the server calls. */
struct http_handlers {
    /* A whole request. Answer it with http_respond, now or later. */
    void (*on_request)(void *context, struct http_request *request);
    /* A WebSocket handshake. To refuse it, call http_respond and return a NULL context. */
    struct websocket_owner (*on_upgrade)(void *context, struct http_request *request);
    void *context;
};

struct http_reply {
    int status;
    const char *content_type;   /* NULL with no body */
    GBytes *body;               /* the reply takes this reference; may be NULL */
    const char *const *headers; /* name, value, ..., NULL; copied; may be NULL */
};

void http_respond(struct http_request *request, const struct http_reply *reply);
/* Replies {"error": {"code": code, "message": message}}. `headers` is as in http_reply. */
void http_respond_error(struct http_request *request, int status, const char *code,
                        const char *message, const char *const *headers);

/* Keeps a request open past its handler, for as long as it takes. If the client leaves first,
 * on_abandon is called and the request must not be answered. A later call replaces the callback. */
void http_defer(struct http_request *request, void (*on_abandon)(void *context), void *context);

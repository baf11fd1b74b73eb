/* Copies a request's line and headers out of libwebsockets, and checks what it does not. Private to
 * this folder. Loop thread. */
#pragma once

#include <libwebsockets.h>

#include "http/request.h"

enum {
    HEAD_MAX_BYTES = 32768
};

/* Zeroed to start with. */
struct request_head {
    GPtrArray *strings; /* owns those of the request */
    cJSON *query;
    size_t content_length;
    bool omits_body;         /* the method is HEAD */
    bool has_unknown_length; /* POST, PUT or PATCH without Content-Length */
    bool expects_continue;
    bool wants_keep_alive;
    struct {
        int status;
        const char *code, *message;
    } refusal; /* set when a function below returns false */
};

/* Whether the method and part of the URL have arrived. */
bool request_head_has_begun(struct lws *wsi);
/* Fills both `head` and `request`, but for the peer and the body. */
bool request_head_read(struct request_head *head, struct lws *wsi, size_t max_body_bytes,
                       struct http_request *request);
/* After request_head_read. libwebsockets would hang up on these without a reply. */
bool request_head_check_upgrade(struct request_head *head, struct lws *wsi);
void request_head_clear(struct request_head *head);

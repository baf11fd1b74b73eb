/* The server's side of its WebSockets. Private to this folder. Loop thread. */
#pragma once

#include <libwebsockets.h>
#include <uv.h>

#include "http/request.h"

struct websocket_list {
    uv_loop_t *loop;
    size_t max_message_bytes;
    GQueue open;
    GQueue holders; /* guests with large messages under way, the longest first */
    size_t held_bytes;
    uint64_t rationed_until_ms;
};

/* libwebsockets allocates one, zeroed, for each of its connections. */
struct websocket {
    struct websocket_list *list; /* NULL unless the socket is open */
    GList link;
    struct lws *wsi;
    struct websocket_owner owner;
    GQueue waiting; /* of messages that the kernel has no room for yet */
    uint64_t blocked_since_ms;
    GList holder_link; /* in `holders` while it holds bytes */
    size_t held_bytes;
    uint64_t large_offer_ms;
    GByteArray *incoming;
    bool is_closing;
    bool has_token; /* as its request had */
};

void websocket_list_add(struct websocket_list *list, struct websocket *socket, struct lws *wsi,
                        struct websocket_owner owner);
/* A callback of libwebsockets for an open socket. Returns false to have it hang up. */
bool websocket_on_event(struct websocket *socket, enum lws_callback_reasons reason, const void *in,
                        size_t size);
/* Sends each client a close frame, and tells its owner. */
void websocket_list_close(struct websocket_list *list);

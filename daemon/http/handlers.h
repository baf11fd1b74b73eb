/* What the server calls. Loop thread. No handler is called from within a function of this folder,
 * except from http_server_close. */
#pragma once

#include "http/request.h"
#include "http/websocket.h"

struct http_handlers {
    /* A whole request. Answer it with http_respond, now or later. */
    void (*on_request)(void *context, struct http_request *request);
    /* A WebSocket handshake. Before returning, either call http_respond to refuse it and return
     * NULL, or return the owner that on_open, on_message and on_close then get. on_close follows
     * exactly once, even if the handshake fails and on_open never comes. */
    void *(*on_upgrade)(void *context, struct http_request *request);
    void (*on_open)(void *owner, struct websocket *socket);
    /* A whole message within the size limit; text is valid UTF-8. Borrowed for the call. */
    void (*on_message)(void *owner, const char *bytes, size_t size, bool is_text);
    /* The socket is gone. */
    void (*on_close)(void *owner);
    void *context;
};

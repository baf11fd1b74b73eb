/* One WebSocket, valid from on_open to on_close, and the messages sent on it. Loop thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct websocket;

/* No callback comes from within a function of this folder, except from http_server_close and
 * http_server_revoke. */
struct websocket_owner {
    void *context;
    void (*on_open)(void *context, struct websocket *socket);
    /* A whole message within the size limit; text is valid UTF-8. Borrowed for the call. */
    void (*on_message)(void *context, const char *bytes, size_t size, bool is_text);
    /* Comes exactly once, even if the handshake fails and on_open never comes. */
    void (*on_close)(void *context);
};

enum {
    HTTP_CLOSE_POLICY = 1008
};

/* Immutable and reference-counted, so that one buffer serves any number of sockets. */
struct websocket_message;

/* Both copy their argument. The caller owns one reference. */
struct websocket_message *websocket_message_binary(const void *bytes, size_t size);
struct websocket_message *websocket_message_text(const char *text);
/* Accepts NULL. */
void websocket_message_unref(struct websocket_message *message);

/* Sends the message unless the client is behind, and says whether it will arrive. */
bool websocket_offer(struct websocket *socket, struct websocket_message *message);
/* Sends the message after those before it. A client that lets too many of these wait is closed. */
void websocket_send(struct websocket *socket, struct websocket_message *message);
/* Closes with a WebSocket status code once what is queued has gone, or after a short time. */
void websocket_close(struct websocket *socket, uint16_t code, const char *reason);

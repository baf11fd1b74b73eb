/* HTTP and WebSocket transport on a libuv loop. It knows nothing of routes or spectra.
 * Everything here belongs to the loop's thread. No handler is called from within a function of this
 * folder, except from net_server_close. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "http/request.h"
#include "http/tls.h"
#include "http/websocket.h"

struct http_handlers {
    /* A whole request. Answer it with net_respond, now or later. */
    void (*on_request)(void *context, struct http_request *request);
    /* A WebSocket handshake. Before returning, either call net_respond to refuse it and return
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

struct http_config {
    const char *listen;       /* "127.0.0.1:8750", "[::1]:8750", "localhost:0", ":8750" */
    size_t max_sockets;       /* WebSockets to leave descriptors for */
    size_t max_message_bytes; /* past it: an error message, then close code 1009 */
    size_t max_body_bytes;    /* past it: 413 */
    const char *tls_certificate, *tls_key; /* paths; both NULL for plain HTTP */
};

struct http_server;

/* Listens on exactly that address. The caller owns the result. */
struct http_server *http_server_create(uv_loop_t *loop, const struct http_config *config,
                                       const struct http_handlers *handlers, struct error *err);
/* The address as bound, with the real port: "127.0.0.1:8750". */
const char *http_server_address(const struct http_server *server);
/* "http" or "https". */
const char *http_server_scheme(const struct http_server *server);
/* Takes the identity and shows it to later clients. Only for a server that began with TLS. */
void http_server_renew_identity(struct http_server *server, struct tls_identity *identity);

/* Stops listening and ends every connection. Run the loop until it drains, then destroy. */
void http_server_close(struct http_server *server);
/* Accepts NULL. */
void http_server_destroy(struct http_server *server);

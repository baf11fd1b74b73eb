/* HTTP and WebSocket transport on a libuv loop. It knows nothing of routes or spectra. Loop thread.
 */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "http/request.h"
#include "http/tls.h"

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
void http_server_renew_identity(struct http_server *server, SSL_CTX *identity);

/* Ends the WebSockets (with code 1008), streamed replies and waiting requests (with 401) whose
 * request has `has_token` set, or all of them. */
void http_server_revoke(struct http_server *server, bool ends_all, const char *reason);

/* Stops listening and ends every connection. Run the loop until it drains, then destroy. */
void http_server_close(struct http_server *server);
/* Accepts NULL. */
void http_server_destroy(struct http_server *server);

/* Formats a reply and writes it as the client takes it. Private to this folder. Loop thread. */
#pragma once

#include <openssl/types.h>
#include <stdint.h>

#include "http/request.h"

/* Output that the kernel has not taken yet: first `unsent`, then the rest of `body`. */
struct response {
    GString *unsent;
    GBytes *body; /* may be NULL */
    size_t body_offset;
};

/* The caller owns the body of the result. `headers` is borrowed. */
struct http_reply response_error(int status, const char *code, const char *message,
                                 const char *const *headers);
/* A negative length leaves Content-Length out. */
void response_add_head(struct response *response, const struct http_reply *reply,
                       int64_t length_bytes, bool keeps_alive);
bool response_is_sent(const struct response *response);
/* Writes through `tls`, or to `fd` if that is NULL. Returns false if the socket is broken. */
bool response_flush(struct response *response, int fd, SSL *tls);

/* A certificate and its key, ready to serve. Loading blocks on files, and suits any thread. */
#pragma once

#include "base/error.h"

struct ssl_ctx_st;
struct tls_identity;

/* Both files are PEM, and may be the same file. The caller owns the result. */
struct tls_identity *tls_identity_load(const char *certificate_path, const char *key_path,
                                       struct error *err);
/* Accepts NULL. Sessions that have used it go on. */
void tls_identity_free(struct tls_identity *identity);

/* Sets up a server's OpenSSL context. Each handshake uses the identity that `*current` is then. */
void tls_configure(struct ssl_ctx_st *context, struct tls_identity **current);

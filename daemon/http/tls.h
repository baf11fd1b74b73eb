/* A TLS identity is an OpenSSL context that only holds a certificate chain and its key. Loading
 * blocks on files, and suits any thread. */
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"

/* Both files are PEM, and may be the same file. The caller frees the result with SSL_CTX_free;
 * sessions that have used it go on. */
SSL_CTX *tls_identity_load(const char *certificate_path, const char *key_path, struct error *err);

/* Sets up a server's OpenSSL context. Each handshake uses the identity that `*current` is then. */
void tls_configure(SSL_CTX *context, SSL_CTX **current);

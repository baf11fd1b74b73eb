/* A certificate and its key, ready to serve. Loading blocks on files, and suits any thread. */
#pragma once

#include "base/error.h"

struct tls_identity;

/* Both files are PEM, and may be the same file. The caller owns the result. */
struct tls_identity *tls_identity_load(const char *certificate_path, const char *key_path,
                                       struct error *err);
/* Accepts NULL. Sessions that it has begun go on. */
void tls_identity_free(struct tls_identity *identity);

/* OpenSSL's server side of a non-blocking socket, or NULL. The caller frees it with SSL_free. */
struct ssl_st *tls_begin_session(const struct tls_identity *identity, int fd);

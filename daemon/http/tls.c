#include "http/tls.h"

#include <errno.h>
#include <glib.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

static bool check_readable(const char *setting, const char *path, struct error *err)
{
    if (access(path, R_OK) != 0)
        return error_set(err, ERROR_INVALID, "%s: cannot read %s: %s", setting, path,
                         g_strerror(errno));
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
           error_set(err, ERROR_INVALID, "%s: %s is not a file", setting, path);
}

/* OpenSSL would otherwise ask at the terminal. */
static int decline_passphrase(char *buffer, int capacity, int is_writing, void *was_asked)
{
    (void)capacity, (void)is_writing;
    buffer[0] = '\0';
    if (was_asked)
        *(bool *)was_asked = true;
    return -1;
}

static bool use_certificate(SSL_CTX *context, const char *path, struct error *err)
{
    if (!check_readable("tls_certificate", path, err))
        return false;
    SSL_CTX_set_default_passwd_cb(context, decline_passphrase);
    if (SSL_CTX_use_certificate_chain_file(context, path) == 1)
        return true;
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return error_set(err, ERROR_INVALID,
                     "tls_certificate: %s holds no usable chain of PEM certificates (%s)", path,
                     reason ? reason : "malformed");
}

static bool use_key(SSL_CTX *context, const char *path, const char *certificate_path,
                    struct error *err)
{
    if (!check_readable("tls_key", path, err))
        return false;
    bool is_encrypted = false;
    g_autoptr(BIO) file = BIO_new_file(path, "r");
    g_autoptr(EVP_PKEY) key =
        file ? PEM_read_bio_PrivateKey(file, NULL, decline_passphrase, &is_encrypted) : NULL;
    if (!key && is_encrypted)
        return error_set(err, ERROR_INVALID,
                         "tls_key: %s is encrypted; `openssl pkey` takes the passphrase off", path);
    if (!key)
        return error_set(err, ERROR_INVALID, "tls_key: %s holds no PEM private key", path);
    if (X509_check_private_key(SSL_CTX_get0_certificate(context), key) == 1 &&
        SSL_CTX_use_PrivateKey(context, key) == 1)
        return true;
    return error_set(err, ERROR_INVALID, "tls_key: %s does not match the first certificate in %s",
                     path, certificate_path);
}

SSL_CTX *tls_identity_load(const char *certificate_path, const char *key_path, struct error *err)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context)
        error_set(err, ERROR_SYSTEM, "OpenSSL cannot start; check its configuration");
    else if (!use_certificate(context, certificate_path, err) ||
             !use_key(context, key_path, certificate_path, err))
        g_clear_pointer(&context, SSL_CTX_free);
    return context;
}

/* For each session, since a context would keep an old certificate beside a new one whose key is of
 * another type. */
static int use_current_identity(SSL *session, void *current)
{
    SSL_CTX *source = *(SSL_CTX **)current;
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(source, &chain);
    return SSL_use_cert_and_key(session, SSL_CTX_get0_certificate(source),
                                SSL_CTX_get0_privatekey(source), chain, true);
}

void tls_configure(SSL_CTX *context, SSL_CTX **current)
{
    SSL_CTX_set_cert_cb(context, use_current_identity, current);
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* HTTP and WebSocket messages carry their length, so an end without notice hides nothing. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    /* Clients resume with tickets, which take no memory here. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* A read would otherwise last as long as the client sends records without data. */
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
}

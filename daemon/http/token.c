#include "http/token.h"

#include <errno.h>
#include <glib.h>
#include <openssl/crypto.h>
#include <string.h>

#include "base/random_key.h"

enum {
    MAX_TOKEN_BYTES = 1024
};

static bool create_token(const char *path, struct error *err)
{
    char text[RANDOM_KEY_CHARS];
    if (!random_key_make(text, err))
        return false;
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents_full(path, text, -1,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  0600, &failure))
        return error_set(err, ERROR_SYSTEM, "cannot write the token: %s", failure->message);
    return true;
}

static bool fits_a_header(const char *token)
{
    for (const char *c = token; *c; c++)
        if (!g_ascii_isprint(*c))
            return false;
    return strlen(token) <= MAX_TOKEN_BYTES;
}

static char *read_token(const char *path, struct error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    g_autofree char *text = NULL;
    gsize size;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &text, &size, &failure)) {
        error_set(err, ERROR_SYSTEM, "cannot read the token: %s", failure->message);
        return NULL;
    }
    bool has_nul = strlen(text) != size;
    char *token = text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    g_strstrip(token);
    if (has_nul || !fits_a_header(token))
        error_set(err, ERROR_INVALID, "%s must hold one line of ASCII, up to %d characters", path,
                  MAX_TOKEN_BYTES);
    else if (!*token)
        error_set(err, ERROR_INVALID, "%s is empty: delete it to get a new token", path);
    else
        return g_strdup(token);
    return NULL;
}

char *token_load(const char *state_dir, struct error *err)
{
    if (g_mkdir_with_parents(state_dir, 0700) != 0) {
        error_set(err, ERROR_SYSTEM, "cannot make the state directory %s: %s", state_dir,
                  g_strerror(errno));
        return NULL;
    }
    g_autofree char *path = g_build_filename(state_dir, "token", NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !create_token(path, err))
        return NULL;
    return read_token(path, err);
}

/* Digests have one length, so not even the token's length shows. */
bool token_matches(const char *token, const char *offered)
{
    g_autofree char *expected = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autofree char *actual = g_compute_checksum_for_string(G_CHECKSUM_SHA256, offered, -1);
    return CRYPTO_memcmp(expected, actual, strlen(expected)) == 0;
}

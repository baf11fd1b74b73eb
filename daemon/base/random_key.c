#include "base/random_key.h"

#include <glib.h>
#include <uv.h>

bool random_key_make(char key[RANDOM_KEY_CHARS], struct error *err)
{
    uint8_t bytes[RANDOM_KEY_CHARS / 2];
    int failure = uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL);
    if (failure)
        return error_set(err, ERROR_SYSTEM, "no random numbers: %s", uv_strerror(failure));
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(key + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

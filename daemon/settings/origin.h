/* What a `source` setting names, as far as settings care. */
#pragma once

#include <stdbool.h>

#define ORIGIN_REMOTE_PREFIX "mqtt:"

bool origin_is_file(const char *source);
bool origin_is_radio(const char *source);
/* Another daemon's receiver, of which only frames arrive. */
bool origin_is_remote(const char *source);
/* False for that, and for an archive. */
bool origin_has_samples(const char *source);

/* The source with its keyword in lower case. The caller frees the result. */
char *origin_normal_source(const char *source);
/* The source without any path or host. Static, or borrowed from `source`. */
const char *origin_public_source(const char *source);
/* What keeps saved values apart: "radio", "demo", "stdin", "mqtt" or "file:PATH". The caller frees
 * it. */
char *origin_key(const char *source);

/* Strict reading of JSON that comes from outside. Any thread. */
#pragma once

#include <cJSON.h>
#include <glib.h>
#include <stddef.h>

#include "base/error.h"

/* Refuses what cJSON alone would misread: trailing text, duplicate keys, NUL escapes, invalid
 * UTF-8, numbers that overflow, and nesting past 32 levels. A byte order mark is skipped. `text`
 * needs no terminator. An error gives the line and column. The caller owns the result. */
cJSON *json_parse(const char *text, size_t bytes, struct error *err);

/* Reads a number, or a string that quantity_parse_hz takes. An error names item->string. */
bool json_read_hz(const cJSON *item, double *hz, struct error *err);

/* Reads a string as its index in the NULL-terminated `names`, in any letter case. An error names
 * item->string and lists the choices. */
bool json_read_choice(const cJSON *item, const char *const *names, int *index, struct error *err);

/* Lets g_autoptr(cJSON) free a tree. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

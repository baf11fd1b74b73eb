/* The file of values saved through the API: {"version": 1, "origins": {KEY: LAYER}}, with a layer
 * for each origin_key. `settings` says where the file is and what each receiver's origin is.
 *
 * "configured": {KEY: {FULL_KEY: VALUE}} holds what the config file said when each value was saved,
 * or null. Once it says something else, that is the later act, and the saved value moves to
 * "replaced", where only a person reads it. A value without such a note counts as the later one.
 * `file_layer` is the config file's layer, or NULL if there is no such file. */
#pragma once

#include "base/json.h"
#include "settings/settings.h"

/* The saved values that apply, as one layer, owned by the caller. Sets *is_stale if saved_update
 * has notes to add or values to move. */
cJSON *saved_read(const struct settings *settings, const cJSON *file_layer, bool *is_stale,
                  struct error *err);

/* Applies a merge patch, which may be NULL, to the file. Blocks on the disk. */
bool saved_update(const struct settings *settings, const cJSON *file_layer, const cJSON *patch,
                  struct error *err);

/* The caller frees the result. */
char *saved_path(const struct settings *settings);

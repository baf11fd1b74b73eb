/* The file of values saved through the API: {"version": 1, "origins": {KEY: LAYER}}, with a layer
 * for each origin_key. `settings` says where the file is and what each receiver's origin is. */
#pragma once

#include "base/json.h"
#include "settings/settings.h"

/* The saved values that apply, as one layer, owned by the caller. */
cJSON *saved_read(const struct settings *settings, struct error *err);

/* Applies a merge patch to the file, and leaves all else in it alone. Blocks on the disk. */
bool saved_update(const struct settings *settings, const cJSON *patch, struct error *err);

/* The caller frees the result. */
char *saved_path(const struct settings *settings);

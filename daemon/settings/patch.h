/* What the API may change. */
#pragma once

#include "settings/table.h"

/* Makes a layer of a merge patch, owned by the caller. A locked setting is left out if it repeats
 * its value in `in_force` or `configured`, and refused otherwise. */
cJSON *patch_read(const struct setting *table, const cJSON *patch, const cJSON *in_force,
                  const cJSON *configured, struct error *err);

/* One setting's value: from what a user wrote to its normal form in JSON. */
#pragma once

#include "base/json.h"
#include "settings/table.h"

/* Takes text for every type but SETTING_LIST, so that flags are read the same way. The
 * caller owns the result. An error starts with `name`, which is the flag or the full key. */
cJSON *value_read(const struct setting *setting, const cJSON *given, const char *name,
                  struct error *err);

/* A text as a list of its words, which commas, semicolons or spaces separate; anything else as it
 * is. The caller owns the result. */
cJSON *value_split(const cJSON *given);

/* "64 to 4194304" or "off, i, q"; "" if there is nothing to say. The caller frees the result. */
char *value_describe(const struct setting *setting);

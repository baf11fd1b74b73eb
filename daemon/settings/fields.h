/* From a layer to struct settings. The way back is settings_to_json. */
#pragma once

#include "base/json.h"
#include "settings/settings.h"
#include "settings/table.h"

/* Adds the defaults to `layer` and fills `settings`, which then borrows from it. */
void fields_fill(struct settings *settings, cJSON *layer);
/* Frees what fields_fill allocated. */
void fields_clear(struct settings *settings);

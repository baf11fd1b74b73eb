/* The settings as JSON Schema, for the API's description. Any thread. */
#pragma once

#include "settings/table.h"

/* The schema of one scope's object as GET config gives it. The caller owns the result. */
cJSON *settings_schema(const struct setting *table, enum setting_scope scope);

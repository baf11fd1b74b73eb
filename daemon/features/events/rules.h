/* The list of rules that say which events are captured or announced. Any thread. */
#pragma once

#include "base/json.h"

/* The list in its normal form, owned by the caller. An error starts with `name`. */
cJSON *rules_read(const cJSON *given, const char *name, struct error *err);

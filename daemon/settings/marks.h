/* The lists that label the frequency axis. Each function returns the list with its frequencies as
 * numbers, owned by the caller. An error starts with `name`, the index and the field. */
#pragma once

#include "base/json.h"

/* [{name, frequency_hz, bandwidth_hz?}] */
cJSON *marks_read_bookmarks(const cJSON *given, const char *name, struct error *err);
/* [{name, start_hz, stop_hz}] */
cJSON *marks_read_bands(const cJSON *given, const char *name, struct error *err);
/* Bands with unique names, each of which may name a receiver. */
cJSON *marks_read_metered_bands(const cJSON *given, const char *name, struct error *err);

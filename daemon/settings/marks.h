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

/* The parts from which such lists are read. */

/* Adds the normal form of what is `given` to `mark`. An error starts with the field. */
typedef bool mark_reader(const cJSON *given, cJSON *mark, struct error *err);

/* The range is start_hz and stop_hz. Only the receiver may be absent. */
mark_reader marks_copy_name, marks_copy_range, marks_copy_receiver;
bool marks_copy_hz(const cJSON *given, const char *field, cJSON *mark, struct error *err);
/* Refuses a key that is not among the NULL-terminated `fields`. */
bool marks_check_fields(const cJSON *given, const char *const *fields, struct error *err);

cJSON *marks_read_list(const cJSON *given, mark_reader *read_mark, int limit, const char *name,
                       struct error *err);
/* The same, for marks whose names must differ. */
cJSON *marks_read_unique(const cJSON *given, mark_reader *read_mark, int limit, const char *name,
                         struct error *err);

/* Settings that are lists of objects. Any thread. Each function returns the list with its
 * frequencies as numbers, owned by the caller. An error starts with `name`, the index and the
 * field. */
#pragma once

#include "base/json.h"

/* [{name, frequency_hz, bandwidth_hz?}] */
cJSON *list_read_bookmarks(const cJSON *given, const char *name, struct error *err);
/* [{name, start_hz, stop_hz}] */
cJSON *list_read_bands(const cJSON *given, const char *name, struct error *err);

/* The parts from which such lists are read, for features with lists of their own. */

/* Adds the normal form of what is `given` to `entry`. An error starts with the field. */
typedef bool list_item_reader(const cJSON *given, cJSON *entry, struct error *err);

/* The range is start_hz and stop_hz. Only the receiver may be absent. */
list_item_reader list_copy_name, list_copy_range, list_copy_receiver;
bool list_copy_hz(const cJSON *given, const char *field, cJSON *entry, struct error *err);
/* Refuses a key that is not among the NULL-terminated `fields`. */
bool list_check_fields(const cJSON *given, const char *const *fields, struct error *err);

cJSON *list_read(const cJSON *given, list_item_reader *read_item, int limit, const char *name,
                 struct error *err);
/* The same, for entries whose names must differ. */
cJSON *list_read_unique(const cJSON *given, list_item_reader *read_item, int limit,
                        const char *name, struct error *err);

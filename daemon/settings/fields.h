/* Between JSON in the config file's shape and struct settings, by the table. Any thread. */
#pragma once

#include "settings/settings.h"

/* Adds the defaults to `layer` and fills zeroed `settings`, which then borrows from it. */
void fields_fill(struct settings *settings, const struct setting *table, cJSON *layer);
/* Frees what fields_fill allocated, and zeroes the settings. */
void fields_clear(struct settings *settings);

/* In the config file's shape. Without `is_owner`, paths, hosts and addresses are left out, and a
 * source that is a path reads "file". The caller owns the result. */
cJSON *settings_to_json(const struct settings *settings, bool is_owner);

/* These two leave out the settings of features. */
bool settings_same_receiver(const struct receiver_settings *a, const struct receiver_settings *b);
bool settings_same_frames(const struct receiver_settings *a, const struct receiver_settings *b);

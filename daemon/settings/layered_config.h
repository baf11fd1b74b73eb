/* Settings in layers: defaults, receivers that were found, the config file, values saved through
 * the API, flags, and on top the changes made since start. An edit of the file beats what was saved
 * before it. Each layered_config is immutable, so any thread may read it. */
#pragma once

#include <cJSON.h>

#include "base/error.h"
#include "settings/command_line.h"
#include "settings/fields.h"

struct layered_config;

/* Reads the file that --config names, and the saved values. The caller owns the result. */
struct layered_config *settings_load(const struct command_line *line, struct error *err);
/* The same again, but what only a restart can apply keeps its old value. A flag that a patch has
 * overridden since the start stays overridden. */
struct layered_config *settings_reload(const struct layered_config *old,
                                       const struct command_line *line, struct error *err);
/* The full keys that the last reload left for a restart, as an array. Borrowed. */
const cJSON *settings_restart_needed(const struct layered_config *config);
/* Defaults and flags alone, for commands that work on a file. The caller owns the result. */
struct layered_config *settings_from_flags(const struct command_line *line);
/* Accepts NULL. */
void settings_free(struct layered_config *config);

const struct settings *settings_values(const struct layered_config *config);

/* A new one with a JSON merge patch on top, owned by the caller. `in_force` is settings_to_json
 * of what the owner sees: a locked setting passes if it repeats that value. The error names the
 * key, and is ERROR_FORBIDDEN for a locked setting or for making or deleting a receiver. It
 * is ERROR_CONFLICT if a value in the patch's member "expect" is no longer in force. */
struct layered_config *settings_patch(const struct layered_config *config, const cJSON *patch,
                                      const cJSON *in_force, struct error *err);
/* A new one, owned by the caller, in which `found` is merged into the lowest layer: an object of
 * valid settings for each receiver. Those that are new come last. */
struct layered_config *settings_add_found(const struct layered_config *config, const cJSON *found);
bool settings_was_found(const struct layered_config *config, const char *receiver);
/* Saves the patch that made it or, after a load, what edits of the config file mean for the saved
 * values. Atomic. Blocks on the disk. */
bool settings_save(const struct layered_config *config, struct error *err);

/* Adds to an error about a receiver where its saved values are, if it has any. Returns false. */
bool settings_mention_saved(const struct layered_config *config, const char *receiver,
                            struct error *err);

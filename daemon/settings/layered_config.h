/* Settings in layers: defaults, the config file, values saved through the API, flags, and on top
 * the changes made since start. A stack is immutable, so any thread may read it. */
#pragma once

#include <cJSON.h>

#include "base/error.h"
#include "settings/command_line.h"
#include "settings/settings.h"

struct layered_config;

/* Reads the file that --config names, and the saved values. The caller owns the result. */
struct layered_config *settings_load(const struct command_line *line, struct error *err);
/* The same again. A flag that a patch has overridden since the start stays overridden. */
struct layered_config *settings_reload(const struct layered_config *old,
                                       const struct command_line *line, struct error *err);
/* Defaults and flags alone, for commands that work on a file. The caller owns the result. */
struct layered_config *settings_from_flags(const struct command_line *line, struct error *err);
/* Accepts NULL. */
void settings_free(struct layered_config *stack);

const struct settings *settings_values(const struct layered_config *stack);

/* A new stack with a JSON merge patch on top, owned by the caller. `in_force` is settings_to_json
 * of what the owner sees: a locked setting passes if it repeats that value. The error names the
 * key, and is ERROR_FORBIDDEN for a locked setting or for making or deleting a receiver. */
struct layered_config *settings_patch(const struct layered_config *stack, const cJSON *patch,
                                      const cJSON *in_force, struct error *err);
/* Writes the saved values atomically. Blocks on the disk. */
bool settings_save(const struct layered_config *stack, struct error *err);

/* In the config file's shape. Without `is_owner`, paths, hosts and addresses are left out, and a
 * source that is a path reads "file". The caller owns the result. */
cJSON *settings_to_json(const struct settings *settings, bool is_owner);

/* The first key that differs and that only a restart can apply, or NULL. */
const char *settings_needs_restart(const struct settings *before, const struct settings *after);
bool settings_same_receiver(const struct receiver_settings *a, const struct receiver_settings *b);

/* Adds to an error about a receiver where its saved values are, if it has any. Returns false. */
bool settings_mention_saved(const struct layered_config *stack, const char *receiver,
                            struct error *err);

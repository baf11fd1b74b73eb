/* The flags that a command takes, from the settings table and from its own options, as one list. */
#pragma once

#include <glib.h>

#include "settings/command_line.h"
#include "settings/table.h"

struct flag {
    struct command_option option;
    const struct setting *setting; /* NULL for an option */
};

/* An array of struct flag, owned by the caller. It has --config where that applies, and --help. */
GArray *flags_of(const struct command_spec *spec, const struct setting *table);

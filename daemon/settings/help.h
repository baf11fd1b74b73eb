/* The settings table in words. command_line_print_help is the other half. */
#pragma once

#include "settings/table.h"

/* One scope's table for docs/settings.md, in Markdown. The caller frees the result. */
char *help_reference(enum setting_scope scope);

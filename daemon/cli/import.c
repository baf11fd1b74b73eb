#include <glib.h>

#include "cli/command.h"

static bool run(const struct command_line *line G_GNUC_UNUSED, struct error *err)
{
    return error_set(err, ERROR_USAGE, "import is not supported");
}

const struct command import_command = {
    .spec = {.name = "import", .summary = "Add an rtl_power or soapy_power log to the history."},
    .run = run,
};

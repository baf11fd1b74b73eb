#include <glib.h>

#include "cli/command.h"

static bool run(const struct command_line *line G_GNUC_UNUSED, struct error *err)
{
    return error_set(err, ERROR_USAGE, "power is not supported");
}

const struct command power_command = {
    .spec = {.name = "power", .summary = "Sweep a dongle and write CSV, as rtl_power does."},
    .run = run,
};

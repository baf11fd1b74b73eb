#include <glib.h>

#include "cli/command.h"

static bool run(const struct command_line *line G_GNUC_UNUSED, struct error *err)
{
    return error_set(err, ERROR_USAGE, "detect is not supported");
}

const struct command detect_command = {
    .spec = {.name = "detect", .summary = "List the bursts in a recording."},
    .run = run,
};

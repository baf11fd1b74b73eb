#include <glib.h>

#include "cli/command.h"

static bool run(const struct command_line *line G_GNUC_UNUSED, struct error *err)
{
    return error_set(err, ERROR_USAGE, "demod is not supported");
}

const struct command demod_command = {
    .spec = {.name = "demod", .summary = "Demodulate a recording to a WAV file."},
    .run = run,
};

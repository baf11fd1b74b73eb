/* A command of the program. It runs on the main thread, and prints no errors. */
#pragma once

#include "settings/command_line.h"

struct command {
    struct command_spec spec;
    bool (*run)(const struct command_line *line, struct error *err);
};

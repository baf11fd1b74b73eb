/* The program's commands, one file each. They run on the main thread and print no errors. */
#pragma once

#include "base/error.h"
#include "settings/command_line.h"

struct command {
    struct command_spec spec;
    bool (*run)(const struct command_line *line, struct error *err);
};

extern const struct command serve_command;
extern const struct command devices_command;
extern const struct command psd_command;
extern const struct command fft_command;
extern const struct command bench_command;
extern const struct command power_command;
extern const struct command import_command;
extern const struct command detect_command;
extern const struct command demod_command;

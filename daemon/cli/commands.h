/* The program's commands: those of this folder, and those that features bring. */
#pragma once

#include "app/command.h"

extern const struct command serve_command, devices_command, psd_command, power_command, fft_command,
    bench_command;

/* All but serve_command, in the order of --help. The caller owns the array. */
GPtrArray *commands_list(void);

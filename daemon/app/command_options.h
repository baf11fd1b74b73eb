/* Values of a command's own flags. Errors are ERROR_USAGE and name the flag. Main thread. */
#pragma once

#include <stddef.h>

#include "dsp/opencl_context.h"
#include "settings/command_line.h"

/* A whole number from `least` to `most`, in the text given for the flag `name`. */
bool options_parse_count(const char *name, const char *text, size_t least, size_t most,
                         size_t *count, struct error *err);

/* These leave the result as it is when the flag is absent. */
bool options_count(const struct command_line *line, const char *name, size_t most, size_t *count,
                   struct error *err);
bool options_choice(const struct command_line *line, const char *name, const char *const *choices,
                    int *index, struct error *err);

/* The device that --opencl chooses, as compute_open gives it. */
struct opencl_context *options_open_opencl(const struct command_line *line, struct error *err);

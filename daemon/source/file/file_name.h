/* What recorders say in a file's name: rtl_433, gqrx, SDR++, SDR# and Universal Radio Hacker. */
#pragma once

#include "source/file/recording.h"

/* Reads the last component of `path`, in any letter case. `known_rate_hz` is the rate if another
 * source gives it, else NAN. Whatever the name does not say comes back unknown. */
struct recording_labels file_name_read(const char *path, double known_rate_hz);

bool file_name_ends_with(const char *path, const char *lower_case_suffix);

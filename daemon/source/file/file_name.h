/* Reads the format, rate and frequency from a file's name. Pure functions.
 *
 * Names that match a recorder's own pattern (gqrx, Universal Radio Hacker) are read by it. Others
 * (rtl_433, SDR++, SDR#) are read word by word, and of two words of one kind the later wins:
 * - The frequency is a number with M, Hz, kHz, MHz or GHz. So 2.4M is a frequency, unless the rate
 *   is known to be 2.4M and the name has no other.
 * - The rate is a number with k, sps, ksps, Msps or Gsps.
 * - A number without a unit is ignored. */
#pragma once

#include "source/file/recording.h"

/* Reads the last component of `path`, in any letter case. `known_rate_hz` is the rate if another
 * source gives it, else NAN. Whatever the name does not say comes back unknown. */
struct recording_labels file_name_read(const char *path, double known_rate_hz);

bool file_name_ends_with(const char *path, const char *lower_case_suffix);

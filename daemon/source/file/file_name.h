/* Reads the encoding, rate and frequency from a file's name. Pure functions.
 *
 * A name that matches a recorder's row in file_name.c is read by it. Others (rtl_433, SDR++, SDR#,
 * HDSDR, SDRuno, SDRconnect, hackrf_transfer, airspy_rx, and what people type) go word by word:
 * - The frequency is a number with M, Hz, kHz, MHz or GHz. So 2.4M is a frequency, unless it equals
 *   the rate. A small m yields to these, since 10m is also a band, a length and a time.
 * - The rate is a number with sps, ksps, Msps or Gsps, else one with k, else one like 2M4 that a
 *   dongle could have.
 * - A number without a unit is ignored, and two different ones of a kind are a doubt. */
#pragma once

#include "base/error.h"
#include "source/file/encoding.h"

struct named_value {
    double value;       /* NAN if the name does not say, or is in doubt */
    struct error doubt; /* why not, as a clause; ERROR_NONE if there is none */
};

struct name_labels {
    struct encoding encoding;
    const char *encoding_doubt; /* static; may be NULL */
    struct named_value frequency_hz, sample_rate_hz;
};

/* Reads the last component of `path`. `known_rate_hz` is the rate if another source gives it, else
 * NAN. */
struct name_labels file_name_read(const char *path, double known_rate_hz);

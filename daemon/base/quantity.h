/* Numbers as people type and read them. Any thread. */
#pragma once

#include "base/error.h"

/* "433.92M", "250k", "1.2 GHz", "2.4 MS/s", "-125m", "1e6". Letter case is ignored, so m is mega.
 * The result is exact wherever the text is a whole number of hertz. An error quotes the text but
 * names no setting: the caller adds that. */
bool quantity_parse_hz(const char *text, double *hz, struct error *err);

/* A finite number, optionally followed by `unit` (such as "dB"; NULL for none). */
bool quantity_parse_number(const char *text, const char *unit, double *value, struct error *err);

/* "90", "90s", "5 min", "1.5h". */
bool quantity_parse_seconds(const char *text, double *seconds, struct error *err);

struct quantity_text {
    char text[40];
};

/* "433.92 MHz", "2.4 MS/s": a prefix that suits the value, and no trailing zeros. */
struct quantity_text quantity_format(double value, const char *unit);

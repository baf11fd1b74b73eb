/* Moments as text. All are seconds since 1970, UTC. Any thread. */
#pragma once

#include <glib.h>

#include "base/error.h"

/* Seconds, or an RFC 3339 date or time. Its seconds may be left out, and without a zone it is UTC.
 * An error quotes the text but names no parameter: the caller adds that. */
bool timestamp_parse(const char *text, double *time_s, struct error *err);

/* The same, but a time without a zone is in this one. */
bool timestamp_parse_in(const char *text, GTimeZone *zone, double *time_s, struct error *err);

struct timestamp_text {
    char text[32];
};

/* "2026-12-25T19:22:08.250000Z", held within the years 1 to 9999. */
struct timestamp_text timestamp_format(double time_s);

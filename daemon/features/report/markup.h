/* Writes HTML, and puts figures into words. Any thread. */
#pragma once

#include <glib.h>

/* As printf, but each argument is escaped, so text stays text. GLib takes no * in the format. */
void markup_add(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct words {
    char text[64];
};

/* `format` is as for g_date_time_format. */
struct words words_time(GTimeZone *zone, double time_s, const char *format);
/* "45 s", "12 min 30 s", "3 h 5 min", "13 d 22 h". */
struct words words_duration(double duration_s);
/* With no more digits than `step_hz` gives. */
struct words words_frequency(double frequency_hz, double step_hz);
/* With one decimal and a true minus sign; a dash for NAN. */
struct words words_level(double level_db);
/* The sign that stands before a figure with this bound, which may be NULL, and a space. */
const char *words_bound(const char *bound);

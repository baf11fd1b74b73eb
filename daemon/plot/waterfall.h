/* Draws levels against frequency and time of day, as a PNG. Any thread. */
#pragma once

#include "plot/plot.h"

struct waterfall_label {
    double time_s;
    double frequency_hz; /* NAN for a line across the band */
    const char *text;    /* valid UTF-8 */
};

/* Everything is borrowed. The grid's times are UTC, and it may be empty. */
struct waterfall {
    const char *title, *subtitle, *unit;
    double start_hz, bin_hz; /* the first column's centre, and the spacing */
    struct plot_grid grid;
    GTimeZone *zone; /* of the time axis */
    const struct waterfall_label *labels;
    size_t label_count;
};

/* Each cell gets at least a pixel. The caller owns the result. */
GBytes *waterfall_png(const struct waterfall *waterfall, struct error *err);

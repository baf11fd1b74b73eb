/* Draws levels against frequency and time of day, as a PNG. Any thread. */
#pragma once

#include "plot/plot.h"

/* Everything is borrowed. The grid's times are UTC, and it may be empty. */
struct waterfall {
    const char *title, *subtitle, *unit;
    double start_hz, bin_hz; /* the first column's centre, and the spacing */
    struct plot_grid grid;
    GTimeZone *zone; /* of the labels */
};

/* Each cell gets at least a pixel. The caller owns the result. */
GBytes *waterfall_png(const struct waterfall *waterfall, struct error *err);

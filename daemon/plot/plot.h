/* Draws a spectrum above a spectrogram, on one frequency axis, as a PNG. Any thread. */
#pragma once

#include <glib.h>

#include "base/error.h"

/* Levels in dB, a row for each interval of time, oldest first. NaN marks a gap. */
struct plot_grid {
    const float *levels_db;
    size_t rows, columns;
    double start_s, row_s;
};

/* Everything is borrowed. The traces and the grid's columns span the same band. */
struct plot {
    const char *title, *subtitle; /* UTF-8, cut short if they do not fit */
    const char *unit;             /* of levels: "dBFS" */
    double start_hz, bin_hz;      /* the first bin's centre, and the spacing */
    size_t bins;
    const float *mean_db, *peak_db;
    struct plot_grid grid;
};

/* The pixels that the spectrogram gets. More rows or columns are merged by their maximum. */
enum {
    PLOT_COLUMNS = 1024,
    PLOT_ROWS = 512,
};

/* The caller owns the result. */
GBytes *plot_png(const struct plot *plot, struct error *err);

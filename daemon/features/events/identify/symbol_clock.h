/* Recovers a symbol clock from a measure that peaks once a symbol, when it does at all. Pure. */
#pragma once

#include <stddef.h>

enum {
    CLOCK_MAX_POINTS = 2048,
    CLOCK_MAX_SYMBOLS = 512,
    CLOCK_CANDIDATES = 3,
};

/* The measure, at the samples first, first + step, and so on. */
struct timing_signal {
    double first, step;
    size_t count;
    float points[CLOCK_MAX_POINTS];
};

struct clock_line {
    double period;   /* in samples */
    double strength; /* its power over that of the spectrum around it */
};

/* Writes the strongest spectral lines with periods in a range, and returns how many. */
int symbol_clock_find(const struct timing_signal *signal, double shortest, double longest,
                      struct clock_line lines[CLOCK_CANDIDATES]);

/* Writes the last samples at which the measure peaks, following a clock that wanders, and returns
 * how many. */
size_t symbol_clock_track(const struct timing_signal *signal, double period,
                          double peaks[CLOCK_MAX_SYMBOLS]);

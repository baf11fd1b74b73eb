/* A signal alone: centred, filtered and decimated, also in polar form. One thread at a time. */
#pragma once

#include "features/events/identify/occupancy.h"

struct baseband {
    size_t count;
    double rate_hz;
    double center_hz; /* at the antenna */
    double noise;     /* its power, on a scale where the event's mean power is 1 */
    float complex *samples;
    float *amplitude;
    double *phase; /* unwrapped, in radians */
};

/* Passes `width_hz` around the band's centre, from the input's sample `first` up to `end`. The
 * caller clears the result. */
struct baseband baseband_extract(const struct identify_input *input, size_t first, size_t end,
                                 const struct occupied_band *band, double width_hz);
void baseband_clear(struct baseband *baseband);

/* A part that shares the whole's arrays, and is not cleared. The limits are clamped. */
struct baseband baseband_part(const struct baseband *whole, double first, double end);

/* Turns radians for each sample into hertz. */
double baseband_hz(const struct baseband *baseband, double radians);

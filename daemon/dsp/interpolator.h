/* Reads a band-limited complex signal at another rate, with a gain of 1 and no delay. The signal
 * must lie within 0.42 of the input rate and half of the output rate from 0 Hz. One thread for each
 * instance.
 *
 * Unlike liquid-dsp's resampler, it designs no filter for each instance, and its step is not
 * rounded, so times stay true for hours. */
#pragma once

#include <complex.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    INTERPOLATOR_TAPS = 32
};

struct interpolator {
    double first, step; /* output sample n lies at input sample first + n * step */
    uint64_t made;      /* output samples */
    uint64_t dropped;   /* from the front of `held` */
    GArray *held;       /* float complex, after half the taps of zeros */
};

struct interpolator interpolator_create(double first, double step);
void interpolator_clear(struct interpolator *interpolator);
/* Appends float complex to `output`, while `made` is under `limit`. */
void interpolator_run(struct interpolator *interpolator, const float complex *samples, size_t count,
                      uint64_t limit, GArray *output);

/* Automatic gain for a narrow channel: brings its peaks to 1. It looks 2 ms ahead, so a sudden
 * signal never overshoots, and holds its gain through the pauses of speech. One thread for each. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "features/audio/demod/tuning.h"

enum {
    AGC_PIECE_SAMPLES = 96,
    AGC_STRETCHES = 3,
};

/* Starts zeroed. */
struct agc {
    /* Amplitudes. One follows any peak and soon forgets it, so that a static crash does not deafen;
     * the other only what has filled every recent stretch. */
    float crash, signal;
    float stretch_peaks[AGC_STRETCHES]; /* the one under way comes first */
    unsigned stretch_pieces, hang_pieces;
    float gain;
    float complex delayed[AGC_PIECE_SAMPLES];
};

/* In place. `count` is a multiple of AGC_PIECE_SAMPLES. */
void agc_apply(struct agc *agc, const struct tuning *tuning, float complex *samples, size_t count);

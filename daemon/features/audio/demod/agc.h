/* Automatic gain for a narrow channel: brings its peaks to 1. It looks 2 ms ahead, so a sudden
 * signal never overshoots, and holds its gain through the pauses of speech. One thread for each. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "features/audio/demod/tuning.h"

enum {
    AGC_CHUNK_SAMPLES = 96,
    AGC_WINDOWS = 3,
};

/* Starts zeroed. */
struct agc {
    /* Amplitudes. One follows any peak and soon forgets it, so that a static crash does not deafen;
     * the other only what has filled every recent stretch. */
    float impulse, signal;
    float window_peaks[AGC_WINDOWS]; /* the one under way comes first */
    unsigned chunks_seen, hang_chunks;
    float gain;
    float complex delayed[AGC_CHUNK_SAMPLES];
};

/* In place. `count` is a multiple of AGC_PIECE_SAMPLES. */
void agc_apply(struct agc *agc, const struct tuning *tuning, float complex *samples, size_t count);

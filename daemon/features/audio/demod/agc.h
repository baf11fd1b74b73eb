/* Automatic gain control for a narrow channel: brings its peaks to 1, with up to 70 dB. One thread
 * for each instance.
 *
 * It looks 2 ms ahead, so a sudden signal never overshoots, and has a hang time for the pauses of
 * speech; liquid-dsp's AGC has neither. Slow holds its gain for 0.5 s and then recovers at 20 dB/s,
 * fast for 50 ms and at 100 dB/s. An impulse, such as a static crash, starts no hang. */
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
    /* Amplitudes. `impulse` follows any peak and decays quickly; `signal` follows only what was in
     * every recent window of 20 ms. */
    float impulse, signal;
    float window_peaks[AGC_WINDOWS]; /* the one under way comes first */
    unsigned chunks_seen, hang_chunks;
    float gain;
    float complex delayed[AGC_CHUNK_SAMPLES];
};

/* In place. `count` is a multiple of AGC_CHUNK_SAMPLES. */
void agc_apply(struct agc *agc, const struct tuning *tuning, float complex *samples, size_t count);

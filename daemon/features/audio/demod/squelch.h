/* Measures a channel's power over each block, and passes its audio while that is high enough. It
 * closes 3 dB below where it opens, and in SSB and CW only after half a second. Opening and closing
 * are fades of 4 ms, so neither clicks. One thread for each instance. */
#pragma once

#include <complex.h>

#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

enum {
    SQUELCH_CHUNKS = 8 /* in a block */
};

/* Starts zeroed. */
struct squelch {
    bool is_open;
    unsigned hang_blocks;
    bool passes[SQUELCH_CHUNKS]; /* in this block */
    float fade;                  /* 0 to 1, at the end of the last block */
};

/* Decides on a block, and returns its level in dBFS. `is_muted` closes whatever the level. */
float squelch_update(struct squelch *squelch, const struct tuning *tuning,
                     const float complex *samples, size_t count, bool is_muted);
/* Whether all of the last block is silent. */
bool squelch_is_closed(const struct squelch *squelch);
/* Turns that block's demodulated samples into sound->samples. */
void squelch_apply(struct squelch *squelch, const float *samples, struct sound *sound);

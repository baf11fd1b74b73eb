/* Turns one channel's blocks into sound, in one mode. One thread for each instance. */
#pragma once

#include "dsp/channelizer.h"
#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

enum {
    DEMODULATOR_FILTERS = 3
};

/* What the demodulators of one channelizer share. Starts zeroed. */
struct demodulator_shared {
    float *designs[DEMODULATOR_FILTERS]; /* made when first needed */
    float detected[CHANNEL_WIDE_SAMPLES], resampled[SOUND_MAX_SAMPLES];
};

void demodulator_shared_clear(struct demodulator_shared *shared);

enum channel_width demodulator_width(enum mode mode);
/* How far above zero the tuned frequency must lie in the channel: the pitch of CW. */
double demodulator_bfo_hz(enum mode mode);

struct demodulator;

/* Borrows the commons. The caller owns the result. */
struct demodulator *demodulator_create(struct demodulator_shared *shared, enum mode mode,
                                       double channel_rate_hz);
/* Accepts NULL. */
void demodulator_destroy(struct demodulator *demodulator);

/* Takes one block of a cut, which it overwrites. `is_muted` fades out and ignores the samples. */
void demodulator_run(struct demodulator *demodulator, const struct tuning *tuning,
                     float complex *samples, size_t count, bool is_muted, struct sound *sound);

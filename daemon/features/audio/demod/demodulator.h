/* Turns one channel's blocks into 48 kHz audio, in one mode. One thread for each instance.
 *
 *   am        the envelope, after the AGC; mistuning does no harm
 *   nfm       5 kHz of deviation is -3 dBFS; flat from 5 Hz to 4 kHz, as decoders need
 *   wfm       mono to 15 kHz, from a channel of 288 kS/s; 75 kHz of deviation is -3 dBFS
 *   usb, lsb  the real part, after the AGC; peaks at -6 dBFS
 *   cw        the same, with the carrier at 700 Hz
 *
 * De-emphasis keeps the level of 1 kHz. */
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

/* Borrows `shared`. The caller owns the result. */
struct demodulator *demodulator_create(struct demodulator_shared *shared, enum mode mode,
                                       double channel_rate_hz);
/* Accepts NULL. */
void demodulator_destroy(struct demodulator *demodulator);

/* Takes one block of a channel, which it overwrites. `is_muted` fades out and ignores the
 * samples. */
void demodulator_run(struct demodulator *demodulator, const struct tuning *tuning,
                     float complex *samples, size_t count, bool is_muted, struct sound *sound);

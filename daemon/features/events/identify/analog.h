/* Signals without symbols: sweeps, speech, bare carriers and noise. Pure. Each baseband holds one
 * unbroken transmission. */
#pragma once

#include "features/events/identify/baseband.h"

/* Whether the frequency moves steadily across the band, once or again and again. */
bool analog_is_chirp(const struct baseband *baseband, const struct occupied_band *band);

/* Whether the amplitude scatters as that of Gaussian noise does, or more. */
bool analog_is_noise(const struct baseband *baseband);

/* Whether it is FM of two audio tones in turn, as in packet radio. Those are not its own tones. */
bool analog_is_modem(const struct baseband *baseband, const struct occupied_band *band);

/* AM, FM, a carrier or unknown. `is_tone` says that the amplitude swings evenly. */
enum modulation_kind analog_classify(const struct baseband *baseband,
                                     const struct occupied_band *band, bool is_tone);

/* The mean frequency, at the antenna. */
double analog_carrier_hz(const struct baseband *baseband);

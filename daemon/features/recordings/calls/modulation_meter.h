/* What tells AM from FM in one block of a channel. Pure; any thread. Powers include the noise. */
#pragma once

#include "features/recordings/calls/band_reader.h"

/* Of the envelope, within 10 ms at a time so that fading does not count. FM has only its noise in
 * `unsteady`, and AM about twice its sidebands too. */
struct envelope_powers {
    double total, unsteady;
};

/* Of what lies beside a carrier. AM is all in phase with it, and noise half. */
struct sideband_powers {
    double carrier, in_phase, quadrature;
};

struct envelope_powers measure_envelope(const struct band_channel *channel);
/* The channel is narrow and within 4 kHz of zero. Its carrier is within 50 Hz of `offset_hz`. */
struct sideband_powers measure_sidebands(const struct band_channel *channel, double offset_hz);

/* What the rules ask for at a frequency. Pure; any thread. */
#pragma once

#include "features/recordings/recordings.h"

/* One that names a mode comes before one that does not. NULL if none holds the frequency. */
const struct wanted_band *wanted_bands_find(const struct wanted_bands *wanted, double frequency_hz);
/* The same for an event: at its centre, or else its peak. */
const struct wanted_band *wanted_bands_of_event(const struct wanted_bands *wanted,
                                                const struct call_place *place);
/* Where it puts the carrier of SSB that sounds at that frequency, or NAN. */
double wanted_band_dial_hz(const struct wanted_band *band, double frequency_hz);

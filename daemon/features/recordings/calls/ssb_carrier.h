/* Finds the suppressed carrier of speech in SSB: only at the right frequency are the lines of each
 * vowel multiples of its pitch. One thread for each instance. */
#pragma once

#include "features/recordings/calls/band_reader.h"

struct ssb_carrier;

/* The caller owns the result. */
struct ssb_carrier *ssb_carrier_create(bool is_lower_sideband);
/* Accepts NULL. */
void ssb_carrier_destroy(struct ssb_carrier *ssb);

/* Takes a block of a narrow channel that holds the whole station. */
void ssb_carrier_add(struct ssb_carrier *ssb, const struct band_channel *channel);
/* `cells` is the mean spectrum of those blocks, and `tuned_hz` the channel's zero. Without vowels,
 * it is 300 Hz from where the sound begins. */
double ssb_carrier_find_hz(const struct ssb_carrier *ssb, const struct cells *cells,
                           double tuned_hz, double noise_per_hz);

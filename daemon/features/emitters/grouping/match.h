/* Finds the profile that a burst most likely belongs to. Under the inventory's lock.
 *
 * A decoded identity decides. Otherwise each profile near the burst's frequency collects objections
 * for what differs: modulation, timing, length, frequency and rhythm. Of those with few enough, the
 * likeliest wins. A burst that comes exactly when a profile is due may differ more, since fading
 * and collisions spoil the rest. The limits are generous, because review.h can part two devices
 * later, while one device listed twice stays so. */
#pragma once

#include "features/emitters/catalog.h"

/* NULL if it fits none of the neighbours. */
struct profile *match_by_features(const struct burst *burst, struct profile *const *neighbours,
                                  unsigned count);
/* The profile that has this identity of the burst, unless another of its identities denies that. */
struct profile *match_by_identity(const struct inventory *inventory, const struct burst *burst,
                                  unsigned index);
/* The logarithm of the density of the burst's frequency, length and level under that profile. */
double match_likelihood(const struct profile *profile, const struct burst *burst);
/* Whether they are within `tolerances` of each other in frequency, and of no different modulation
 * or timing. */
bool match_is_alike(const struct profile *a, const struct profile *b, double tolerances);
/* Whether they are closer in frequency and level than two devices would be. */
bool match_is_same_source(const struct profile *profile, double frequency_gap_hz,
                          double level_gap_db);
/* Whether a listed neighbour, other than its own profile, is sending or due on its frequency. */
bool match_is_shadowed(const struct burst *burst, const struct profile *own,
                       struct profile *const *neighbours, unsigned count);
/* Whether it starts or ends less than a second from the transmission. */
bool match_is_adjacent(const struct open_transmission *transmission, const struct burst *burst);

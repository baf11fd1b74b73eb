/* Looks back over a profile's recent transmissions: finds its period, finds it again after a break,
 * and parts devices that have been taken for one. Under the inventory's lock. */
#pragma once

#include "features/emitters/catalog.h"

/* After each of its transmissions. Returns another profile that it has given some to, which may be
 * a new candidate, or NULL. Frees none. */
struct profile *review_profile(struct inventory *inventory, struct profile *profile);
/* Has `known` absorb the candidate or young emitter, which is then freed, if the two take turns at
 * one rhythm. */
bool review_join(struct inventory *inventory, struct profile *candidate, struct profile *known);

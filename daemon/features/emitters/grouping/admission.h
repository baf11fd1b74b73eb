/* Decides when a candidate is listed, and whether it is a known emitter in a new guise. Under the
 * inventory's lock. */
#pragma once

#include "features/emitters/catalog.h"

/* After each transmission of the profile, which may be freed. */
void admission_consider(struct inventory *inventory, struct profile *profile);

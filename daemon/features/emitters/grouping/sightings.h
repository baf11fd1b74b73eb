/* Signals that are found in spectra, which come through inventory_add_sighting. Under the
 * inventory's lock. */
#pragma once

#include "features/emitters/catalog.h"

/* The continuous emitter of which an event is only a stronger moment, or the whole spell; or NULL.
 */
struct profile *sightings_find_cause(const struct inventory *inventory, const struct burst *burst);

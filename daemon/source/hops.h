/* The tunings of a sweep. Each hop is centred on one bin of a common grid, and owns the range of
 * bins around it, so that every bin comes from exactly one hop. Pure functions. */
#pragma once

#include "base/bins.h"

struct hops {
    struct bins bins; /* of the whole sweep */
    uint32_t count;
    uint64_t samples; /* taken at each, once the tuner has settled */
};

/* The first bin that a hop owns. `hop` may be the count, for the end of the last. */
uint32_t hops_first_bin(const struct hops *hops, uint32_t hop);
uint32_t hops_centre_bin(const struct hops *hops, uint32_t hop);
/* To the nearest hertz, which is all that tuners take. */
double hops_frequency_hz(const struct hops *hops, uint32_t hop);
/* The hop that owns the bin nearest to a frequency. */
uint32_t hops_find(const struct hops *hops, double frequency_hz);

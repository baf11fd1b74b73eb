/* The frequency ranges of a sweep at which the radio could not measure. Pure functions. */
#pragma once

#include "base/bins.h"

enum {
    MAX_HOLES = 12
};

/* Zeroed for none. Ranges run from edge to edge of their bins, ascend, and do not touch. */
struct holes {
    uint32_t count;
    struct frequency_range ranges[MAX_HOLES];
};

/* Past MAX_HOLES, the two nearest become one, with all that lies between them. */
void holes_add(struct holes *holes, struct frequency_range range);
void holes_add_all(struct holes *holes, const struct holes *more);
bool holes_contain(const struct holes *holes, double frequency_hz);
bool holes_overlap(const struct holes *holes, struct frequency_range range);
/* Writes `value` for each bin whose centre is in a hole. */
void holes_fill(const struct holes *holes, const struct bins *bins, float *values, float value);

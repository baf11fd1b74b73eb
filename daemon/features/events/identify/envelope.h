/* When a signal is on, and how like keying its amplitude is. Pure. */
#pragma once

#include "features/events/identify/baseband.h"
#include "features/events/identify/pulses.h"

struct envelope {
    double first, end; /* the samples from its first rise to its last fall */
    /* The time spent between the two levels, over the time at the rarer one. Clean keying has
     * under 0.3, a sine 0.5, and noise and speech about 1. INFINITY with only one level. */
    double blur;
    double off_share; /* of the time */
    double off_level; /* over the level of the pulses */
    struct pulses pulses;
};

void envelope_measure(const struct baseband *baseband, struct envelope *envelope);

/* Whether the phase turns round in most gaps, which are then the nulls of PSK. */
bool envelope_has_reversals(const struct envelope *envelope, const struct baseband *baseband);

/* The mean frequency within the pulses, at the antenna. */
double envelope_carrier_hz(const struct envelope *envelope, const struct baseband *baseband);

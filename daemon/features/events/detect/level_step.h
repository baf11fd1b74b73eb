/* Steps in the level of the whole band, and whether a signal or the gain caused them. One thread
 * for each instance.
 *
 * Continuous signals decide, if there are any: a change of gain moves them with the noise. Failing
 * that, a step at a known gain is a signal, and a gradual one under a radio's AGC is not. */
#pragma once

#include "features/events/detect/continuous_signals.h"
#include "features/events/detect/track.h"

enum step_direction {
    STEP_NONE,
    STEP_UP,
    STEP_DOWN,
};

/* Zeroed to start with. */
struct level_step {
    enum step_direction direction;
    enum step_cause cause;
    uint64_t first_slice;
    float onset_ratio; /* of the whole band to the floor, in its second slice */
    int votes;         /* for a signal, less those for the gain */
};

void level_step_update(struct level_step *step, uint64_t slice_number, const struct run *run,
                       const struct threshold *threshold, const struct noise_floor *floor,
                       const struct continuous_signals *signals);

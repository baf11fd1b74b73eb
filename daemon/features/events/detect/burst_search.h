/* Slices in, events out: all of the detector that runs on the host. One thread for each instance.
 *
 * It holds the first slices back to train the noise floor, and then searches those too. That takes
 * 3.4 MiB at 2.4 MS/s and 27 MiB at most. A rise of the whole band is an event if it ends within
 * 0.5 s; else it is a change of gain, and the floor is trained again. */
#pragma once

#include "features/events/detect/continuous_signals.h"
#include "features/events/detect/tracker.h"

enum level_step {
    STEP_NONE,
    STEP_UP,
    STEP_DOWN,
};

struct burst_search {
    struct grid grid;
    struct noise_floor floor;
    struct threshold threshold;
    struct continuous_signals continuous;
    struct tracker tracker;

    enum level_step level_step;
    uint64_t step_slice; /* with which it began */

    bool is_trained;               /* its owner may clear this between runs */
    float *held_ffts, *held_means; /* one mapping, whose pages are released after training */
    struct slice held[NOISE_FLOOR_TRAINING_SLICES];
    size_t held_count;
};

/* Borrows `sink`. The caller owns the result. */
struct burst_search *burst_search_create(const struct grid *grid, struct event_sink *sink);
/* Accepts NULL, and reports nothing more. */
void burst_search_destroy(struct burst_search *search);

void burst_search_add(struct burst_search *search, const struct slice *slice);
/* Reports what is under way. The next slice is number 0. */
void burst_search_end_run(struct burst_search *search);

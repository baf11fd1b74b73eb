/* Slices in, events out: all of the detector that runs on the host. One thread for each instance.
 *
 * It holds the first slices back to train the noise floor, and then searches those too. That takes
 * 3.4 MiB at 2.4 MS/s and 27 MiB at most. When a step of the whole band lasts, the floor is trained
 * again, and a rise that is no change of gain goes on as a long event. */
#pragma once

#include "features/events/detect/tracker.h"

struct burst_search {
    struct run run;  /* its owner keeps this up to date */
    bool is_trained; /* its owner clears this for a new tuning, between runs */

    struct grid grid;
    struct noise_floor floor;
    struct threshold threshold;
    struct continuous_signals continuous;
    struct level_step step;
    struct tracker tracker;
    struct long_events long_events;
    uint8_t *is_near_event; /* for each bin */

    enum step_direction trained_after;
    float trained_ratio;  /* of the whole band to the floor before, if after a step */
    struct event opening; /* the noise that the run began with, in case that is a wipe-out */

    float *held_ffts, *held_means; /* one mapping, whose pages are released after training */
    struct slice held[NOISE_FLOOR_TRAINING_SLICES];
    size_t held_count;
};

/* Borrows `sink`. The caller owns the result. */
struct burst_search *burst_search_create(const struct grid *grid, struct event_sink *sink);
/* Accepts NULL, and reports nothing more. */
void burst_search_destroy(struct burst_search *search);

void burst_search_add(struct burst_search *search, const struct slice *slice);
/* Reports what is under way, but for long events if the next run `follows_soon` on the same tuning.
 * The next slice is number 0. */
void burst_search_end_run(struct burst_search *search, bool follows_soon);

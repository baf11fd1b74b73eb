/* Each bin's power when no burst is present: noise, and continuous signals. One thread for each
 * instance.
 *
 * The level follows a bin's quiet slices over about a second. It falls within 20 ms, and rises to a
 * signal only after 5 s. A signal that is on throughout training (about 0.2 s) is taken as
 * continuous. */
#pragma once

#include "features/events/detect/grid.h"

enum {
    NOISE_FLOOR_TRAINING_SLICES = 48,
};

#define NOISE_FLOOR_ABSORBS_S 5.0

/* Later stages read it, and correct it where they know that a signal has begun or ended. */
struct noise_floor {
    struct grid grid;
    float uncertainty; /* from 1: raises the thresholds after a short training */
    float *level;      /* the mean of the quiet slices */
    float *background; /* the mean of all slices but those of an event */
    float *mean;       /* of all slices */
    float *busy_slices;
    float *low_slices, *low_sum; /* of the latest slices that were far below the level */
};

void noise_floor_init(struct noise_floor *floor, const struct grid *grid);
void noise_floor_clear(struct noise_floor *floor);

/* Starts afresh from the means of 1 to NOISE_FLOOR_TRAINING_SLICES slices, bursts and all. */
void noise_floor_train(struct noise_floor *floor, const float *means, size_t count);
/* Adds one slice. `is_in_event` is 1 for the bins of an event under way, else 0.
 * `is_near_event` also has their skirts. */
void noise_floor_update(struct noise_floor *floor, const float *mean, const uint8_t *is_in_event,
                        const uint8_t *is_near_event);

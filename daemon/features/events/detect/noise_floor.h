/* What each bin holds when nothing happens: noise, and signals that are always there. */
#pragma once

#include "features/events/detect/grid.h"

enum {
    FLOOR_LESSON_SLICES = 48
};

/* Others use `doubt`, `level` and `usual`. */
struct floor {
    struct grid grid;
    float doubt;  /* from 1: thresholds are this much higher after a short lesson */
    float *level; /* the mean of the quiet slices */
    float *usual; /* the mean of all slices but those of an event */
    float *mean;  /* of all slices */
    float *busy_slices;
    float *low_slices, *low_sum; /* of the latest slices that were far below the level */
};

void floor_init(struct floor *floor, const struct grid *grid);
void floor_clear(struct floor *floor);

/* Starts afresh from the means of 1 to FLOOR_LESSON_SLICES slices, which may be full of bursts. */
void floor_learn(struct floor *floor, const float *means, size_t count);
/* Takes in one more. `is_claimed` is 1 for the bins of an event under way, else 0. */
void floor_follow(struct floor *floor, const float *mean, const uint8_t *is_claimed);

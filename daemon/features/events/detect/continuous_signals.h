/* Signals that are always on, but do not keep still. Broadcast FM throws its power from bin to bin,
 * and each would see bursts; yet its total stays the same. So within a station, bins count as warm
 * only while that total has risen. */
#pragma once

#include "features/events/detect/threshold.h"

struct continuous_signals {
    struct grid grid;
    uint8_t *is_continuous;
    float *baseline;        /* the noise beneath the stations, for each group of bins */
    uint8_t *is_covered;    /* by a station or a warm bin */
    uint16_t *hit_score;    /* slices for which a bin is remembered as one that a station visits */
    uint8_t *absent_slices; /* in a row, of the station that a bin belongs to */
    uint32_t slices_to_locate;
};

void continuous_signals_init(struct continuous_signals *signals, const struct grid *grid);
void continuous_signals_clear(struct continuous_signals *signals);
void continuous_signals_reset(struct continuous_signals *signals);
/* Counts a signal that has been in that band for seconds as a station from now on. */
void continuous_signals_add(struct continuous_signals *signals, struct noise_floor *floor,
                            struct band band);

/* Clears the warm bins of `scan` that a station accounts for, and takes stations that have gone
 * out of what is usual, unless the receiver `is_deaf` to them. */
void continuous_signals_mask(struct continuous_signals *signals, struct noise_floor *floor,
                             struct threshold *threshold, bool is_blocked);

/* Masks signals that are always on but modulated. Broadcast FM moves its power from bin to bin, so
 * each bin would see bursts, yet its total is constant. Within a continuous signal, bins therefore
 * stay active only while that total has risen: by 15 %, or by 10 dB if the signal is modulated or
 * fading. One thread for each instance. */
#pragma once

#include "features/events/detect/threshold.h"

struct continuous_signals {
    struct grid grid;
    uint8_t *is_continuous;
    float *baseline;     /* the noise beneath the signals, for each group of bins */
    uint8_t *is_covered; /* 1 if continuous or active */
    uint8_t *is_shaded;  /* by the skirts of a burst beside it, in the latest slice */
    bool has_shade;
    uint16_t *hit_score;    /* rises when a signal deviates into the bin, and falls by 1 a slice */
    uint8_t *absent_slices; /* in a row, of the signal that a bin belongs to */
    uint32_t slices_to_locate;
};

void continuous_signals_init(struct continuous_signals *signals, const struct grid *grid);
void continuous_signals_clear(struct continuous_signals *signals);
void continuous_signals_reset(struct continuous_signals *signals);
/* Treats the signal in that band as continuous from now on. */
void continuous_signals_add(struct continuous_signals *signals, struct noise_floor *floor,
                            struct band band);
/* Sets `is_continuous` and `baseline`, as masking does now and then. */
void continuous_signals_locate(struct continuous_signals *signals, const struct noise_floor *floor);
/* The baseline, summed over a band. */
float continuous_signals_noise(const struct continuous_signals *signals, struct band band);

/* Clears the active bins that a continuous signal accounts for. Removes signals that have ended
 * from the floor's background, unless the receiver `is_blocked` by overload or gives no input. */
void continuous_signals_mask(struct continuous_signals *signals, struct noise_floor *floor,
                             struct threshold *threshold, bool is_blocked);
/* Sets the bins in which a burst's skirts reach a signal. If the background learned those, the
 * signal would grow over the burst, and hide it. */
void continuous_signals_add_shade(const struct continuous_signals *signals, uint8_t *is_in_event);

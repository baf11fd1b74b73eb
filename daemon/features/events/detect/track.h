/* One signal followed from slice to slice, and its measurement. One thread for each instance.
 *
 * Its edges lie 13 dB down if it is strong and 5 dB down if it is weak. Its band holds 99 % of its
 * power. */
#pragma once

#include "features/events/detect/threshold.h"
#include "features/events/event.h"

/* In FFTs from the start of the run; a window counts as lying at its middle. */
struct interval {
    double start, end;
};

struct track {
    uint64_t id; /* from 1 */
    uint64_t first_slice, last_slice;
    struct band band; /* of all its clusters */
    float strength;   /* the highest of any cluster */
    float peak;       /* the highest power of any bin in any FFT */
    uint32_t peak_bin;
    float noise;            /* the highest floor under any cluster */
    float *spectrum;        /* power above the floor in each bin, summed over slices */
    GArray *envelope;       /* float: power above the floor in each FFT from the first slice on */
    uint32_t slices;        /* in which it had a cluster */
    uint64_t masker;        /* the id of the latest track in whose skirts it lay, */
    uint32_t masked_slices; /* and how often */
    bool is_wideband;       /* it is a rise of the whole band */
    bool is_continuous;     /* it outlasted an event: nothing more is recorded or reported */
};

/* The caller owns the result. */
struct track *track_create(const struct grid *grid, uint64_t id, uint64_t slice_number,
                           struct band band);
/* Accepts NULL. */
void track_destroy(struct track *track);

void track_add(struct track *track, const struct cluster *cluster, const struct slice *slice,
               const struct threshold *threshold, const struct noise_floor *floor);
/* Adds all that `other` has recorded. */
void track_absorb(struct track *track, const struct track *other);

/* Zero outside the track. */
float track_power_at(const struct track *track, int64_t fft);
struct interval track_interval(const struct track *track);
/* Its power above the floor, summed over its FFTs. */
double track_energy(const struct track *track);

/* With samples and time counted from the start of the run, and frequencies from the centre. */
struct event track_measure(const struct track *track, const struct noise_floor *floor);

/* Compares one slice with the noise floor, and groups the bins that exceed it. One thread for each
 * instance.
 *
 * An event starts at 8.8 dB over the floor in one bin, or 5.7 dB in the mean of seven. It is
 * sustained down to 5.4 and 3 dB, and bins above those are active. A rise of the whole band is
 * divided out first. */
#pragma once

#include <glib.h>

#include "features/events/detect/noise_floor.h"

/* Adjacent active bins, without the skirts 25 dB below their peak. */
struct cluster {
    struct band band;
    uint32_t peak_bin;
    float peak;     /* power above the floor, in that bin */
    float strength; /* 1 at the threshold that starts an event */
    guint dominant; /* index of the strongest cluster in the same run of active bins */
};

struct threshold {
    struct grid grid;
    float *mean;
    bool is_silent; /* without any noise, as when a driver fills a gap with zeros */
    bool is_clipped;
    float wideband_ratio; /* of the whole band to the floor: 1 if level */
    bool is_flat;         /* that rise is even, unlike the splatter of one signal */
    float scale;          /* of the floor, so that a wideband rise activates no bin */
    uint8_t *is_active;   /* 1 above the sustain threshold, else 0 */
    GArray *clusters;     /* by ascending frequency */
    float *ratios, *box_ratios;
};

void threshold_init(struct threshold *threshold, const struct grid *grid);
void threshold_clear(struct threshold *threshold);

/* Sets all but the clusters. */
void threshold_apply(struct threshold *threshold, const struct slice *slice,
                     const struct noise_floor *floor);
/* Groups the bins that are still active. */
void threshold_find_clusters(struct threshold *threshold, const struct noise_floor *floor);

/* What a cluster's would be, for a signal in that band over that much noise in each bin. */
float threshold_strength(const float *mean, struct band band, float noise);

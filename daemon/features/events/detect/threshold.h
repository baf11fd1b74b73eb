/* One slice held against the floor: which bins stand out, and how they group. */
#pragma once

#include <glib.h>

#include "features/events/detect/noise_floor.h"

/* Neighbouring bins that stand out, without their skirts. */
struct cluster {
    struct band band;
    uint32_t peak_bin;
    float peak;     /* power above the floor, in that bin */
    float strength; /* 1 at the threshold that starts an event */
    guint dominant; /* index of the strongest core that its skirts connect it with, or its own */
};

struct threshold {
    struct grid grid;
    float *mean;
    bool is_silent; /* without any noise, as when a driver fills a gap with zeros */
    bool is_clipped;
    float wideband_ratio; /* of the whole band over the floor, as by a change of gain: 1 for none */
    float scale;          /* the floor was multiplied by this, so that a lift alone warms no bin */
    uint8_t *is_active;   /* 1 above the lower threshold, which lets an event go on */
    GArray *clusters;     /* by ascending frequency */
    float *ratios, *box_ratios;
};

void threshold_init(struct threshold *threshold, const struct grid *grid);
void threshold_clear(struct threshold *threshold);

/* Sets all but the cores. */
void threshold_apply(struct threshold *threshold, const struct slice *slice,
                     const struct noise_floor *floor);
/* Groups the bins that are still warm. */
void threshold_find_clusters(struct threshold *threshold, const struct noise_floor *floor);

/* One slice held against the floor: which bins stand out, and how they group. */
#pragma once

#include <glib.h>

#include "features/events/detect/noise_floor.h"

/* Neighbouring bins that stand out, without their skirts. */
struct core {
    struct band band;
    uint32_t peak_bin;
    float peak;     /* power above the floor, in that bin */
    float strength; /* 1 at the threshold that starts an event */
    guint leader;   /* index of the strongest core that its skirts connect it with, or its own */
};

struct scan {
    struct grid grid;
    float *mean;
    bool is_silent; /* without any noise, as when a driver fills a gap with zeros */
    bool is_clipped;
    float lift;       /* of the whole band over the floor, as by a change of gain: 1 for none */
    float scale;      /* the floor was multiplied by this, so that a lift alone warms no bin */
    uint8_t *is_warm; /* 1 above the lower threshold, which lets an event go on */
    GArray *cores;    /* by ascending frequency */
    float *ratios, *box_ratios;
};

void scan_init(struct scan *scan, const struct grid *grid);
void scan_clear(struct scan *scan);

/* Sets all but the cores. */
void scan_measure(struct scan *scan, const struct slice *slice, const struct floor *floor);
/* Groups the bins that are still warm. */
void scan_find_cores(struct scan *scan, const struct floor *floor);

/* Joins the spectra of a sweep's hops into wide frames. Hops that the radio cannot tune are holes,
 * a sweep that has lost a hop is never shown, and sweeps that come quicker than the frame rate are
 * merged. One thread. */
#pragma once

#include "base/frame.h"
#include "receiver/spectrum_params.h"

struct sweep_progress {
    uint64_t generation; /* that the rest is about */
    uint32_t hops_done;  /* of the sweep under way */
    uint64_t sweeps;
    struct holes holes; /* of the last */
    double revisit_s;   /* of the last sweep, or foreseen from the first hops; 0 before those */
};

struct stitcher;

/* For one generation of a sweep. The caller owns the result. */
struct stitcher *stitcher_create(const struct spectrum_params *params);
/* Accepts NULL. */
void stitcher_destroy(struct stitcher *stitcher);

/* Takes the whole spectrum of one hop, in linear power. Returns the frame that it completes, which
 * the caller owns, or NULL. */
struct frame *stitcher_add(struct stitcher *stitcher, const struct frame_info *hop,
                           enum hop_place place, const float *mean, const float *peak);
/* Hops are missing before the next, so the sweep under way is given up. */
void stitcher_break(struct stitcher *stitcher);

struct sweep_progress stitcher_progress(const struct stitcher *stitcher);

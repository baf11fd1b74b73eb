/* All that turns samples into frames, for one generation of settings, and the lanes that run it:
 * the receiver's own FFT, the ladder of finer ones for zooming, and the persistence histogram. */
#pragma once

#include "base/analysis.h"
#include "base/bins.h"
#include "base/iq.h"
#include "source/hops.h"

struct recipe {
    struct iq_tuning tuning; /* with the frequency at the antenna */
    struct analysis analysis;
    double fps;
    bool is_sweeping; /* the samples are one short hop's, of use only to the main lane */
    struct hops hops; /* of a sweep, at the antenna */
    uint64_t ffts_per_hop;
};

enum lane {
    LANE_MAIN,
    LANE_ZOOM_COARSEST,                        /* 1024 points; each next has four times as many */
    LANE_ZOOM_FINEST = LANE_ZOOM_COARSEST + 5, /* 2^20 */
    LANE_PERSISTENCE,
    LANE_COUNT,
};

/* The receiver's recipe as one lane follows it. */
struct recipe recipe_for_lane(const struct recipe *recipe, enum lane lane);

/* A sweep has only the main lane. */

/* The coarsest lane whose bins are no wider than that, else the finest. */
enum lane recipe_lane_for_resolution(const struct recipe *recipe, double bin_hz);
/* The coarsest lane with that many bins in the range, else the finest. */
enum lane recipe_lane_for_range(const struct recipe *recipe, struct frequency_range range,
                                uint32_t bins);

/* Of a frame, which in a sweep holds all the hops. */
struct bins recipe_bins(const struct recipe *recipe);
/* In a sweep, for each hop. */
uint64_t recipe_ffts_per_frame(const struct recipe *recipe);
/* For a sweep this is the least, since it leaves out the retunes. */
double recipe_frame_s(const struct recipe *recipe);
/* The shortest burst that fills a window wherever it falls. */
double recipe_shortest_burst_s(const struct recipe *recipe);

/* Whether both run on the same pipeline, whatever they are tuned to. */
bool recipe_same_pipeline(const struct recipe *a, const struct recipe *b);

/* Infers when the samples of a network stream were taken, though any number of them may be queued
 * on the way. One thread per instance.
 *
 * Samples are never early, so counting them from the least delay seen gives their time. A queue
 * grows or drains; a delay that stays as it is comes from samples that will never arrive. */
#pragma once

#include "source/sample_clock.h"

struct network_clock {
    double sample_rate_hz;
    double next_s;        /* when the next sample would arrive if nothing were queued */
    bool knows_origin;    /* some have been on time, so a delay is not just a slow start */
    double uncertainty_s; /* what was taken for lost may have been the path growing slower */
    double window_began_s;
    double least_delays_s[3]; /* in this window and those before it */
};

/* `now_s` is a monotonic time before the first sample. */
void network_clock_start(struct network_clock *network_clock, double sample_rate_hz, double now_s);
/* Reads may have any size. Losses are found about 4 s late. */
struct sample_timing network_clock_observe(struct network_clock *network_clock, size_t count,
                                           double now_s);

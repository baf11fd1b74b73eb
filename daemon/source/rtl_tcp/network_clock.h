/* Estimates when the samples of a network stream were taken, however many are queued on the way.
 * One thread per instance.
 *
 * Samples are never early, so counting them from the minimum delay gives their time. A queue grows
 * or drains, whereas a delay over 30 ms that holds steady for about 4 s is a loss. A path that has
 * become slower looks the same, so later samples are dated that much earlier, by up to 1 s. */
#pragma once

#include "source/arrival_clock.h"

struct network_clock {
    double sample_rate_hz;
    double next_s;         /* when the next sample would arrive if nothing were queued */
    bool knows_origin;     /* some have been on time, so a delay is not just a slow start */
    double uncertainty_s;  /* delay that was counted as a loss */
    uint64_t late_samples; /* since the last that were on time */
    double window_began_s;
    double min_delays_s[3]; /* in this window and those before it */
};

/* `now_s` is a time of the raw clock before the first sample. */
void network_clock_start(struct network_clock *clock, double sample_rate_hz, double now_s);
/* Reads may have any size. */
struct sample_timing network_clock_observe(struct network_clock *clock, size_t count, double now_s);

/* Power and width of what lies in a run of unmerged bins. Any thread. */
#pragma once

#include "base/frame.h"

/* Whether all of the range was measured, give or take a bin at the band's edge. */
bool channel_is_covered(const struct frame_info *info, struct frequency_range range);

/* Linear, 1 at full scale. */
double channel_power(const struct bins *bins, const float *power, double noise_bandwidth_hz);

/* The band that holds `share` (below 1) of the power, with the rest split evenly on both sides. */
struct frequency_range channel_occupied(const struct bins *bins, const float *power, double share);

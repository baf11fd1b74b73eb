/* Power and width of what lies in a run of unmerged bins. Any thread. */
#pragma once

#include "base/bins.h"

struct channel {
    double power; /* linear, 1 at full scale */
    double occupied_start_hz, occupied_stop_hz;
};

/* `occupied_share` is between 0 and 1. */
struct channel channel_measure(const struct bins *bins, const float *power,
                               double noise_bandwidth_hz, double occupied_share);

/* A carrier's own level and frequency, from the bins around it. Any thread.
 *
 * The window's response is fitted to the bins, less the noise beside them. What does not have that
 * shape, or does not stand clear of the noise, is no carrier. web/features/measure/carrier.js does
 * the same in the page. */
#pragma once

#include "base/frame.h"

struct carrier {
    double frequency_hz; /* in steps of 1/200 of a bin */
    double power;        /* linear */
    bool is_carrier;     /* if not, the other two are those of the bin */
};

/* `power` is a whole trace on the bins of `info`, whose noise bandwidth names the window. Bins of
 * zero power are taken as missing. `bin` should be a local maximum. */
struct carrier carrier_estimate(const struct frame_info *info, const float *power, uint32_t bin);

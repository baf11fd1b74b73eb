/* The DC offset of a receiver that hops. One thread for each instance; zero to start.
 *
 * A hop is too short to tell its offset from a signal or from noise, and subtracting its own mean
 * would dig a hole at its centre. So while the latest hops agree, as they do behind a tuner with a
 * low IF, their median is the offset. Where it changes with the tuning, each hop's mean has to do.
 */
#pragma once

#include "base/iq.h"

enum {
    HOP_DC_MEMORY = 15
};

struct hop_dc {
    double i[HOP_DC_MEMORY], q[HOP_DC_MEMORY];
    double variance[HOP_DC_MEMORY]; /* of each of those means, from noise alone */
    uint64_t seen;
};

/* Notes samples of one hop, and gives their offset as dc_estimate does. */
void hop_dc_estimate(struct hop_dc *estimator, enum iq_format format, const void *samples,
                     size_t count, float dc[2]);

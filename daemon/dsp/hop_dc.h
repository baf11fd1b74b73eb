/* The DC offset of a receiver that hops. One thread for each instance; zero to start.
 *
 * A hop is too short to tell its offset from a signal or from noise, and subtracting its own mean
 * would notch its centre. So while the latest 15 hops agree, as they do behind a tuner with a low
 * IF, their median is the offset; a sudden step then leaves spikes on up to seven. Where the offset
 * changes with the tuning, and for the first three hops, the hop's own mean is used, which also
 * removes any carrier within about 1 kHz of the centre. */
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

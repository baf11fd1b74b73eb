/* Takes the radio's DC offset out of one channel, unless it is the station's own carrier. One
 * thread for each instance.
 *
 * A carrier at the very centre of the band looks like an offset, and AM, FM and CW are distorted
 * without it. It is known by what goes with it: sidebands in phase with it, a constant envelope, or
 * keying. */
#pragma once

#include "dsp/channelizer.h"
#include "features/audio/demod/tuning.h"

/* Starts zeroed. */
struct dc_canceller {
    unsigned carrier_blocks; /* for which the offset still counts as a carrier */
};

/* In place, from the channel's callback. `dc` is the offset of the channelizer's input. */
void dc_cancel(struct dc_canceller *canceller, const struct channelizer *channelizer,
               const struct channel *channel, enum mode mode, double complex dc,
               float complex *samples, size_t count);

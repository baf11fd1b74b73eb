/* Whether a station is on the air in a block, by the middle of its channel, where a neighbour does
 * not reach. Plain data; one thread. */
#pragma once

#include "features/audio/demod/tuning.h"
#include "features/recordings/calls/cells.h"

struct presence {
    struct frequency_range core;
    double noise_per_hz;
    double level; /* of the core, while the station is on */
};

bool mode_has_carrier(enum mode mode);
/* A call goes on over a fade or a pause of up to this many blocks. */
int64_t mode_hang_blocks(enum mode mode);
/* Where the power of a station with that carrier lies. */
struct frequency_range mode_core(enum mode mode, double carrier_hz);

/* Without `is_reported` by the detector, it must be clearer, so that a spur holds no call open. */
bool presence_update(struct presence *presence, const struct cells *cells, bool is_reported);

/* Listens to a station until it is known how to demodulate it: a bare carrier tells nothing. The
 * call is then read again from the ring. One thread for each instance. */
#pragma once

#include "features/recordings/calls/band_reader.h"
#include "features/recordings/calls/presence.h"
#include "features/recordings/calls/station_finder.h"

enum probe_state {
    PROBE_LISTENING,
    PROBE_DECIDED,
    PROBE_ENDED, /* the station has gone, and was neither AM nor FM */
};

struct probe_result {
    enum mode mode;
    double carrier_hz;
    bool is_broad; /* narrow FM that needs more than a 12.5 kHz channel */
    struct presence presence;
    int64_t first_block; /* in which it was on */
    int64_t last_block;
};

struct probe;

/* `mode` is an enum mode or RECORDING_MODE_AUTO. An SSB station has its carrier at `dial_hz`,
 * unless that is NAN. Borrows the reader. The caller owns the result. */
struct probe *probe_create(const struct band_reader *reader, double centre_hz,
                           const struct station *station, int mode, double dial_hz, int64_t block);
/* Accepts NULL. */
void probe_destroy(struct probe *probe);

/* The block that it needs next, which may be an earlier one, and the channels to be filled. */
int64_t probe_next_block(const struct probe *probe);
/* Where the blocks begin that its decision will rest on. */
int64_t probe_first_unjudged_block(const struct probe *probe);
void probe_list_channels(struct probe *probe, GPtrArray *channels);
enum probe_state probe_take(struct probe *probe, const struct band_block *block, bool is_reported);
/* Before it has decided, only the carrier and the blocks are known. The first is -1 until the
 * station has been heard. */
const struct probe_result *probe_get_result(const struct probe *probe);

/* The peaks of a track's spectrum that have deep valleys between them, and which of them come from
 * different transmitters. Any thread. */
#pragma once

#include "features/events/detect/noise_floor.h"
#include "features/events/detect/track_cells.h"

/* What one transmitter has of a track. */
struct share {
    struct band band;
    uint64_t first_slice, last_slice;
};

/* An array of struct share, by frequency, which the caller owns. NULL unless there are several. */
GArray *lobes_find_shares(const struct track_cells *cells, const struct noise_floor *floor);

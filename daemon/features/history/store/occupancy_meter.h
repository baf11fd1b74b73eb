/* Measures for how long each node (shares.h) has a signal. One thread for each instance.
 *
 * It holds parts of about 10 ms against the threshold. A part in the middle of a burst counts
 * whole. One at an end counts by its power over that of its neighbour, which times a burst far more
 * finely than a part, whatever the modulation, provided that the burst fills one. */
#pragma once

#include "base/frame.h"
#include "features/history/store/layout.h"

/* The shortest burst that is timed rightly, and the longest FFT that can do so. */
#define OCCUPANCY_SHORTEST_BURST_S 0.02

struct occupancy_meter;

/* The caller owns the result. */
struct occupancy_meter *occupancy_meter_create(void);
/* Accepts NULL. */
void occupancy_meter_destroy(struct occupancy_meter *meter);

/* As struct frame_sink gives it. */
void occupancy_meter_add_part(struct occupancy_meter *meter, const struct frame *part);
/* How the frame that comes now will be measured: by its parts or, in a sweep, as a whole. */
enum occupancy_basis occupancy_meter_basis(const struct occupancy_meter *meter);
/* Ends the frame. Adds each node's busy time to `busy_s`, and returns the time that was judged.
 * The nodes are those of a history row of this frame's bins. */
float occupancy_meter_end_frame(struct occupancy_meter *meter, const struct frame *frame,
                                float *busy_s);

/* Infers from the arrival of blocks when their samples were taken, and how many never came, for a
 * device that reports neither. One thread per instance.
 *
 * A block is never early, so the least delay seen gives the device's own clock. A busy machine
 * delays blocks for a while and then catches up; a loss delays all later blocks for good. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ARRIVALS_QUEUE_BLOCKS = 96 /* the buffers that the device is given to fill */
};

struct arrivals {
    double sample_rate_hz;
    uint64_t samples, blocks; /* received */
    double origin_s;          /* when sample 0 was taken, had none been lost */
    bool knows_origin;        /* until then it is the stream's start, which is too early */
    double last_arrival_s;
    double queued_s[ARRIVALS_QUEUE_BLOCKS]; /* a buffer is queued again as it arrives */

    /* The present stretch of late blocks. */
    double late_since_s; /* NAN if the last block was on time */
    double least_delay_s;
    unsigned steady_blocks; /* in a row, at the device's pace */
};

struct sample_timing {
    double taken_s; /* of the block's first sample; if in doubt, too early */
    uint64_t lost;  /* found to be missing now, about a second after they went */
};

/* `now_s` is a monotonic time before the stream starts. */
void arrivals_start(struct arrivals *clock, double sample_rate_hz, double now_s);
struct sample_timing arrivals_observe(struct arrivals *clock, size_t count, double now_s);

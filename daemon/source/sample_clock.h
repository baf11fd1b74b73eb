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
    SAMPLE_CLOCK_MAX_QUEUE_BLOCKS = 256
};

struct sample_clock_config {
    double sample_rate_hz;
    size_t block_samples; /* what the device sends at a time, though reads may be smaller */
    /* A loss is a delay past the tolerance that outlasts the patience. A smaller one shows once
     * others have added to it. */
    double tolerance_s, confirm_s;
    unsigned queue_blocks; /* the device holds no more */
};

struct sample_clock {
    struct sample_clock_config config;
    uint64_t samples, blocks; /* received */
    double origin_s;          /* when sample 0 was taken, had none been lost */
    bool knows_origin;        /* until then it is the stream's start, which is too early */
    double last_arrival_s;
    double queued_s[SAMPLE_CLOCK_MAX_QUEUE_BLOCKS]; /* a buffer is queued again as it arrives */

    /* The present stretch of late blocks. */
    double late_since_s; /* NAN if the last block was on time */
    double least_delay_s;
    unsigned steady_blocks; /* in a row, at the device's pace */
};

struct sample_timing {
    double taken_s; /* of the first sample; if in doubt, too early */
    uint64_t lost;  /* found to be missing now, some time after they went */
};

/* `now_s` is a monotonic time before the stream starts. */
void sample_clock_start(struct sample_clock *sample_clock, const struct sample_clock_config *config,
                        double now_s);
struct sample_timing sample_clock_observe(struct sample_clock *sample_clock, size_t count,
                                          double now_s);

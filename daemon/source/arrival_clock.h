/* Estimates from the arrival times of blocks when their samples were taken, and how many were lost,
 * for a device that reports neither. One thread per instance.
 *
 * A block is never early, so the minimum delay tracks the device's clock. A busy machine delays
 * blocks and then catches up, whereas a loss delays all later blocks. A loss is therefore a delay
 * over `tolerance_s` that lasts for `confirm_s`, and is reported that late, with where it lay. One
 * over 20 ms is certain sooner, once blocks have kept exactly that delay for 0.2 s. Smaller losses
 * show once they add up. A steady loss under ARRIVAL_CLOCK_MAX_DRIFT passes for crystal drift, and
 * one before the first block that is on time is missed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Several times the error of a cheap crystal. */
#define ARRIVAL_CLOCK_MAX_DRIFT 500e-6
enum {
    ARRIVAL_CLOCK_MAX_QUEUE_BLOCKS = 256
};

struct arrival_clock_config {
    double sample_rate_hz;
    size_t block_samples; /* what the device sends at a time, though reads may be smaller */
    double tolerance_s, confirm_s;
    unsigned queue_blocks; /* the most that the device buffers */
};

struct arrival_clock {
    struct arrival_clock_config config;
    uint64_t samples, blocks; /* received */
    double origin_s;          /* when sample 0 was taken, had none been lost */
    bool knows_origin;        /* until then it is the stream's start, which is too early */
    double last_arrival_s;
    double queued_s[ARRIVAL_CLOCK_MAX_QUEUE_BLOCKS]; /* a buffer is queued again as it arrives */

    /* The current series of late blocks. */
    double late_since_s; /* NAN if the last block was on time */
    double min_delay_s;
    unsigned steady_blocks;   /* in a row, at the device's pace */
    uint64_t on_time_samples; /* received before the series */
    /* Its largest step up in delay, where a loss most likely lies. */
    double last_delay_s, step_s, step_delay_s;
    uint64_t step_samples; /* received before that block */
    /* The latest blocks that have all had about the same delay. */
    double level_since_s, level_low_s, level_high_s;
};

struct sample_timing {
    double taken_s; /* of the first sample; errs on the early side */
    uint64_t lost;  /* detected now, some time after the loss */
    uint64_t lost_from_ago,
        lost_until_ago;   /* it lay between these many samples before this block */
    bool may_follow_loss; /* it is late, and the next blocks will soon show why */
};

/* `now_s` is a time of the raw clock before the stream starts. */
void arrival_clock_start(struct arrival_clock *clock, const struct arrival_clock_config *config,
                         double now_s);
struct sample_timing arrival_clock_observe(struct arrival_clock *clock, size_t count, double now_s);

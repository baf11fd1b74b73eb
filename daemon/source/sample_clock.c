#include "source/sample_clock.h"

#include <math.h>

/* Several times what a cheap crystal is off by. */
#define MAX_DRIFT 500e-6
enum {
    STEADY_BLOCKS = 4
};

void sample_clock_start(struct sample_clock *sample_clock, const struct sample_clock_config *config,
                        double now_s)
{
    *sample_clock = (struct sample_clock){
        .config = *config,
        .origin_s = now_s,
        .last_arrival_s = now_s,
        .late_since_s = NAN,
    };
    for (size_t i = 0; i < config->queue_blocks; i++)
        sample_clock->queued_s[i] = now_s;
}

/* Returns the delay that has proved to be lasting, or 0. A backlog comes in a rush, so only blocks
 * at the device's own pace show that there is none. */
static double lasting_delay_s(struct sample_clock *sample_clock, double delay_s, bool is_steady,
                              double now_s)
{
    if (delay_s <= sample_clock->config.tolerance_s) {
        sample_clock->late_since_s = NAN;
        sample_clock->knows_origin = true;
        return 0;
    }
    if (isnan(sample_clock->late_since_s)) {
        sample_clock->late_since_s = now_s;
        sample_clock->least_delay_s = delay_s;
        sample_clock->steady_blocks = 0;
    }
    sample_clock->least_delay_s = fmin(sample_clock->least_delay_s, delay_s);
    sample_clock->steady_blocks = is_steady ? sample_clock->steady_blocks + 1 : 0;
    if (now_s - sample_clock->late_since_s < sample_clock->config.confirm_s ||
        sample_clock->steady_blocks < STEADY_BLOCKS)
        return 0;
    sample_clock->late_since_s = NAN;
    return sample_clock->least_delay_s;
}

/* Returns the samples found to be lost. */
static uint64_t finish_block(struct sample_clock *sample_clock, double latest_origin_s,
                             double now_s)
{
    double block_s =
        (double)sample_clock->config.block_samples / sample_clock->config.sample_rate_hz;
    bool is_steady = fabs(now_s - sample_clock->last_arrival_s - block_s) < block_s / 2;
    sample_clock->last_arrival_s = now_s;
    sample_clock->queued_s[sample_clock->blocks++ % sample_clock->config.queue_blocks] = now_s;

    double gap_s =
        lasting_delay_s(sample_clock, latest_origin_s - sample_clock->origin_s, is_steady, now_s);
    uint64_t lost =
        sample_clock->knows_origin ? (uint64_t)(gap_s * sample_clock->config.sample_rate_hz) : 0;
    sample_clock->origin_s += gap_s;
    sample_clock->knows_origin |= gap_s > 0;
    return lost;
}

struct sample_timing sample_clock_observe(struct sample_clock *sample_clock, size_t count,
                                          double now_s)
{
    double duration_s = (double)count / sample_clock->config.sample_rate_hz;
    double start_s = (double)sample_clock->samples / sample_clock->config.sample_rate_hz;
    double latest_origin_s = now_s - duration_s - start_s;
    double queued_s =
        sample_clock->queued_s[sample_clock->blocks % sample_clock->config.queue_blocks];
    sample_clock->samples += count;
    sample_clock->origin_s = fmin(latest_origin_s, sample_clock->origin_s + MAX_DRIFT * duration_s);

    struct sample_timing timing = {0};
    if (sample_clock->samples / sample_clock->config.block_samples > sample_clock->blocks)
        timing.lost = finish_block(sample_clock, latest_origin_s, now_s);
    timing.taken_s = fmax(sample_clock->origin_s + start_s, queued_s);
    return timing;
}

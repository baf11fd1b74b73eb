#include "source/arrival_clock.h"

#include <math.h>

enum {
    STEADY_BLOCKS = 4
};

void arrival_clock_start(struct arrival_clock *clock, const struct arrival_clock_config *config,
                         double now_s)
{
    *clock = (struct arrival_clock){
        .config = *config,
        .origin_s = now_s,
        .last_arrival_s = now_s,
        .late_since_s = NAN,
    };
    for (size_t i = 0; i < config->queue_blocks; i++)
        clock->queued_s[i] = now_s;
}

/* Returns the delay once it is confirmed, or 0. Queued blocks arrive in a burst, so only blocks at
 * the device's own pace show that the queue is empty. */
static double confirmed_delay_s(struct arrival_clock *clock, double delay_s, bool is_steady,
                                double now_s)
{
    if (delay_s <= clock->config.tolerance_s) {
        clock->late_since_s = NAN;
        clock->knows_origin = true;
        return 0;
    }
    if (isnan(clock->late_since_s)) {
        clock->late_since_s = now_s;
        clock->min_delay_s = delay_s;
        clock->steady_blocks = 0;
    }
    clock->min_delay_s = fmin(clock->min_delay_s, delay_s);
    clock->steady_blocks = is_steady ? clock->steady_blocks + 1 : 0;
    if (now_s - clock->late_since_s < clock->config.confirm_s ||
        clock->steady_blocks < STEADY_BLOCKS)
        return 0;
    clock->late_since_s = NAN;
    return clock->min_delay_s;
}

/* Returns the samples found to be lost. */
static uint64_t finish_block(struct arrival_clock *clock, double latest_origin_s, double now_s)
{
    double block_s = (double)clock->config.block_samples / clock->config.sample_rate_hz;
    bool is_steady = fabs(now_s - clock->last_arrival_s - block_s) < block_s / 2;
    clock->last_arrival_s = now_s;
    clock->queued_s[clock->blocks++ % clock->config.queue_blocks] = now_s;

    double gap_s = confirmed_delay_s(clock, latest_origin_s - clock->origin_s, is_steady, now_s);
    uint64_t lost = clock->knows_origin ? (uint64_t)(gap_s * clock->config.sample_rate_hz) : 0;
    clock->origin_s += gap_s;
    clock->knows_origin |= gap_s > 0;
    return lost;
}

struct sample_timing arrival_clock_observe(struct arrival_clock *clock, size_t count, double now_s)
{
    double duration_s = (double)count / clock->config.sample_rate_hz;
    double start_s = (double)clock->samples / clock->config.sample_rate_hz;
    double latest_origin_s = now_s - duration_s - start_s;
    double queued_s = clock->queued_s[clock->blocks % clock->config.queue_blocks];
    clock->samples += count;
    clock->origin_s = fmin(latest_origin_s, clock->origin_s + ARRIVAL_CLOCK_MAX_DRIFT * duration_s);

    struct sample_timing timing = {0};
    if (clock->samples / clock->config.block_samples > clock->blocks)
        timing.lost = finish_block(clock, latest_origin_s, now_s);
    timing.taken_s = fmax(clock->origin_s + start_s, queued_s);
    return timing;
}

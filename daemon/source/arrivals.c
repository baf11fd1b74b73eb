#include "source/arrivals.h"

#include <math.h>

/* Several times what a cheap crystal is off by. */
#define MAX_DRIFT 500e-6
enum {
    STEADY_BLOCKS = 4
};

void arrivals_start(struct arrivals *arrivals, const struct arrivals_config *config, double now_s)
{
    *arrivals = (struct arrivals){
        .config = *config,
        .origin_s = now_s,
        .last_arrival_s = now_s,
        .late_since_s = NAN,
    };
    for (size_t i = 0; i < config->queue_blocks; i++)
        arrivals->queued_s[i] = now_s;
}

/* Returns the delay that has proved to be lasting, or 0. A backlog comes in a rush, so only blocks
 * at the device's own pace show that there is none. */
static double lasting_delay_s(struct arrivals *arrivals, double delay_s, bool is_steady,
                              double now_s)
{
    if (delay_s <= arrivals->config.tolerance_s) {
        arrivals->late_since_s = NAN;
        arrivals->knows_origin = true;
        return 0;
    }
    if (isnan(arrivals->late_since_s)) {
        arrivals->late_since_s = now_s;
        arrivals->least_delay_s = delay_s;
        arrivals->steady_blocks = 0;
    }
    arrivals->least_delay_s = fmin(arrivals->least_delay_s, delay_s);
    arrivals->steady_blocks = is_steady ? arrivals->steady_blocks + 1 : 0;
    if (now_s - arrivals->late_since_s < arrivals->config.patience_s ||
        arrivals->steady_blocks < STEADY_BLOCKS)
        return 0;
    arrivals->late_since_s = NAN;
    return arrivals->least_delay_s;
}

/* Returns the samples found to be lost. */
static uint64_t finish_block(struct arrivals *arrivals, double latest_origin_s, double now_s)
{
    double block_s = (double)arrivals->config.block_samples / arrivals->config.sample_rate_hz;
    bool is_steady = fabs(now_s - arrivals->last_arrival_s - block_s) < block_s / 2;
    arrivals->last_arrival_s = now_s;
    arrivals->queued_s[arrivals->blocks++ % arrivals->config.queue_blocks] = now_s;

    double gap_s =
        lasting_delay_s(arrivals, latest_origin_s - arrivals->origin_s, is_steady, now_s);
    uint64_t lost =
        arrivals->knows_origin ? (uint64_t)(gap_s * arrivals->config.sample_rate_hz) : 0;
    arrivals->origin_s += gap_s;
    arrivals->knows_origin |= gap_s > 0;
    return lost;
}

struct sample_timing arrivals_observe(struct arrivals *arrivals, size_t count, double now_s)
{
    double duration_s = (double)count / arrivals->config.sample_rate_hz;
    double start_s = (double)arrivals->samples / arrivals->config.sample_rate_hz;
    double latest_origin_s = now_s - duration_s - start_s;
    double queued_s = arrivals->queued_s[arrivals->blocks % arrivals->config.queue_blocks];
    arrivals->samples += count;
    arrivals->origin_s = fmin(latest_origin_s, arrivals->origin_s + MAX_DRIFT * duration_s);

    struct sample_timing timing = {0};
    if (arrivals->samples / arrivals->config.block_samples > arrivals->blocks)
        timing.lost = finish_block(arrivals, latest_origin_s, now_s);
    timing.taken_s = fmax(arrivals->origin_s + start_s, queued_s);
    return timing;
}

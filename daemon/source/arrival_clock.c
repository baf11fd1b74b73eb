#include "source/arrival_clock.h"

#include <glib.h>
#include <math.h>

#define PLAIN_DELAY_S 0.02
#define LEVEL_S 0.2
#define LEVEL_SPREAD_S 0.003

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

/* A busy machine's delays vary, and those after a loss do not. */
static bool has_level_delay(struct arrival_clock *clock, double delay_s, double now_s)
{
    clock->level_low_s = fmin(clock->level_low_s, delay_s);
    clock->level_high_s = fmax(clock->level_high_s, delay_s);
    if (clock->level_high_s - clock->level_low_s > LEVEL_SPREAD_S) {
        clock->level_since_s = now_s;
        clock->level_low_s = clock->level_high_s = delay_s;
    }
    return clock->level_low_s > PLAIN_DELAY_S && now_s - clock->level_since_s >= LEVEL_S;
}

/* Returns the delay once it is confirmed, or 0. Queued blocks arrive in a burst, so only blocks at
 * the device's own pace show that the queue is empty. */
static double confirmed_delay_s(struct arrival_clock *clock, double delay_s, bool is_steady,
                                uint64_t samples_before, double now_s)
{
    bool is_level = has_level_delay(clock, delay_s, now_s);
    double step_s = delay_s - clock->last_delay_s;
    clock->last_delay_s = delay_s;
    if (delay_s <= clock->config.tolerance_s) {
        clock->late_since_s = NAN;
        clock->knows_origin = true;
        return 0;
    }
    if (isnan(clock->late_since_s)) {
        clock->late_since_s = now_s;
        clock->min_delay_s = delay_s;
        clock->steady_blocks = 0;
        clock->on_time_samples = samples_before;
        clock->step_s = -INFINITY;
    }
    if (step_s > clock->step_s) {
        clock->step_s = step_s;
        clock->step_delay_s = delay_s;
        clock->step_samples = samples_before;
    }
    clock->min_delay_s = fmin(clock->min_delay_s, delay_s);
    clock->steady_blocks = is_steady ? clock->steady_blocks + 1 : 0;
    if (clock->steady_blocks < STEADY_BLOCKS ||
        (!is_level && now_s - clock->late_since_s < clock->config.confirm_s))
        return 0;
    clock->late_since_s = NAN;
    return is_level ? clock->level_low_s : clock->min_delay_s;
}

/* A loss lies within the block that it made late or, where that block was later still, at the end
 * of the backlog that had filled the queue. If no one step explains it, many small ones added up.
 */
static void locate_loss(const struct arrival_clock *clock, double gap_s, uint64_t samples_before,
                        struct sample_timing *timing)
{
    double block = (double)clock->config.block_samples;
    double backlog = (clock->step_delay_s - gap_s) * clock->config.sample_rate_hz / block;
    double blocks = backlog < 1 ? 1 : ceil(backlog) + 2;
    bool is_one_step = clock->step_s > gap_s - clock->config.tolerance_s;
    uint64_t until = clock->step_samples + (uint64_t)(blocks * block);
    timing->lost_from_ago =
        samples_before - (is_one_step ? clock->step_samples : clock->on_time_samples);
    timing->lost_until_ago = is_one_step ? samples_before - MIN(until, samples_before) : 0;
}

static struct sample_timing finish_block(struct arrival_clock *clock, double latest_origin_s,
                                         uint64_t samples_before, double now_s)
{
    double block_s = (double)clock->config.block_samples / clock->config.sample_rate_hz;
    bool is_steady = fabs(now_s - clock->last_arrival_s - block_s) < block_s / 2;
    clock->last_arrival_s = now_s;
    clock->queued_s[clock->blocks++ % clock->config.queue_blocks] = now_s;

    struct sample_timing timing = {0};
    double gap_s = confirmed_delay_s(clock, latest_origin_s - clock->origin_s, is_steady,
                                     samples_before, now_s);
    if (gap_s > 0 && clock->knows_origin) {
        timing.lost = (uint64_t)(gap_s * clock->config.sample_rate_hz);
        locate_loss(clock, gap_s, samples_before, &timing);
    }
    clock->origin_s += gap_s;
    clock->last_delay_s -= gap_s;
    clock->knows_origin |= gap_s > 0;
    return timing;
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
        timing = finish_block(clock, latest_origin_s, clock->samples - count, now_s);
    timing.may_follow_loss = clock->knows_origin && clock->last_delay_s > PLAIN_DELAY_S;
    timing.taken_s = fmax(clock->origin_s + start_s, queued_s);
    return timing;
}

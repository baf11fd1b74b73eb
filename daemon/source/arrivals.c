#include "source/arrivals.h"

#include <math.h>

/* Several times what a cheap crystal is off by. */
#define MAX_DRIFT 500e-6
/* A smaller loss shows once others have added to it. */
#define TOLERANCE_S 0.004
#define PATIENCE_S 1.0
enum {
    STEADY_BLOCKS = 4
};

void arrivals_start(struct arrivals *clock, double sample_rate_hz, double now_s)
{
    *clock = (struct arrivals){
        .sample_rate_hz = sample_rate_hz,
        .origin_s = now_s,
        .last_arrival_s = now_s,
        .late_since_s = NAN,
    };
    for (size_t i = 0; i < ARRIVALS_QUEUE_BLOCKS; i++)
        clock->queued_s[i] = now_s;
}

/* Returns the delay that has proved to be lasting, or 0. A backlog comes in a rush, so only blocks
 * at the device's own pace show that there is none. */
static double lasting_delay_s(struct arrivals *clock, double delay_s, bool is_steady, double now_s)
{
    if (delay_s <= TOLERANCE_S) {
        clock->late_since_s = NAN;
        clock->knows_origin = true;
        return 0;
    }
    if (isnan(clock->late_since_s)) {
        clock->late_since_s = now_s;
        clock->least_delay_s = delay_s;
        clock->steady_blocks = 0;
    }
    clock->least_delay_s = fmin(clock->least_delay_s, delay_s);
    clock->steady_blocks = is_steady ? clock->steady_blocks + 1 : 0;
    if (now_s - clock->late_since_s < PATIENCE_S || clock->steady_blocks < STEADY_BLOCKS)
        return 0;
    clock->late_since_s = NAN;
    return clock->least_delay_s;
}

struct sample_timing arrivals_observe(struct arrivals *clock, size_t count, double now_s)
{
    double block_s = (double)count / clock->sample_rate_hz;
    double start_s = (double)clock->samples / clock->sample_rate_hz;
    double latest_origin_s = now_s - block_s - start_s;
    bool is_steady = fabs(now_s - clock->last_arrival_s - block_s) < block_s / 2;
    clock->samples += count;
    clock->last_arrival_s = now_s;
    clock->origin_s = fmin(latest_origin_s, clock->origin_s + MAX_DRIFT * block_s);

    struct sample_timing timing = {0};
    double gap_s = lasting_delay_s(clock, latest_origin_s - clock->origin_s, is_steady, now_s);
    if (gap_s > 0) {
        if (clock->knows_origin)
            timing.lost = (uint64_t)(gap_s * clock->sample_rate_hz);
        clock->origin_s += gap_s;
        clock->knows_origin = true;
    }

    double *queued_s = &clock->queued_s[clock->blocks++ % ARRIVALS_QUEUE_BLOCKS];
    timing.taken_s = fmax(clock->origin_s + start_s, *queued_s);
    *queued_s = now_s;
    return timing;
}

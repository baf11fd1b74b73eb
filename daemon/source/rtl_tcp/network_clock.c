#include "source/rtl_tcp/network_clock.h"

#include <math.h>

/* Under one of rtl_tcp's blocks, which is the least that it drops. */
#define TOLERANCE_S 0.03
/* Holds two of those blocks at the lowest rate. */
#define WINDOW_S 1.1
#define STEADY_S 0.01
#define MAX_UNCERTAINTY_S 1.0

void network_clock_start(struct network_clock *clock, double sample_rate_hz, double now_s)
{
    *clock = (struct network_clock){
        .sample_rate_hz = sample_rate_hz,
        .next_s = now_s,
        .window_began_s = now_s,
        .min_delays_s = {INFINITY},
    };
}

/* Returns the delay that three windows agree on, or 0. Two could agree around a queue's peak. */
static double end_window(struct network_clock *clock, double now_s)
{
    double *delays_s = clock->min_delays_s;
    double min_s = fmin(delays_s[0], fmin(delays_s[1], delays_s[2]));
    double max_s = fmax(delays_s[0], fmax(delays_s[1], delays_s[2]));
    double steady_s = min_s > TOLERANCE_S && max_s - min_s < STEADY_S ? min_s : 0;
    delays_s[2] = delays_s[1] - steady_s;
    delays_s[1] = delays_s[0] - steady_s;
    delays_s[0] = INFINITY;
    clock->window_began_s = now_s;
    return steady_s;
}

struct sample_timing network_clock_observe(struct network_clock *clock, size_t count, double now_s)
{
    double duration_s = (double)count / clock->sample_rate_hz;
    double early_s = fmax(clock->next_s + duration_s - now_s, 0);
    clock->uncertainty_s = fmax(clock->uncertainty_s - early_s, 0);
    clock->next_s = fmin(clock->next_s + duration_s * (1 + ARRIVAL_CLOCK_MAX_DRIFT), now_s);
    double delay_s = now_s - clock->next_s;
    clock->min_delays_s[0] = fmin(clock->min_delays_s[0], delay_s);
    clock->knows_origin |= delay_s <= TOLERANCE_S;

    struct sample_timing timing = {.taken_s = clock->next_s - duration_s - clock->uncertainty_s};
    if (now_s - clock->window_began_s >= WINDOW_S) {
        double gap_s = end_window(clock, now_s);
        clock->next_s += gap_s;
        clock->uncertainty_s = fmin(clock->uncertainty_s + gap_s, MAX_UNCERTAINTY_S);
        if (clock->knows_origin && gap_s > 0) {
            timing.lost = (uint64_t)(gap_s * clock->sample_rate_hz);
            timing.lost_from_ago = clock->late_samples;
        }
    }
    clock->late_samples = delay_s <= TOLERANCE_S || timing.lost ? 0 : clock->late_samples + count;
    return timing;
}

#include "source/rtl_tcp/network_clock.h"

#include <math.h>

#define MAX_DRIFT 500e-6
/* Under one of rtl_tcp's blocks, which is the least that it drops. */
#define TOLERANCE_S 0.03
/* Holds two of those blocks at the lowest rate. */
#define WINDOW_S 1.1
#define STEADY_S 0.01
#define MAX_UNCERTAINTY_S 1.0

void network_clock_start(struct network_clock *network_clock, double sample_rate_hz, double now_s)
{
    *network_clock = (struct network_clock){
        .sample_rate_hz = sample_rate_hz,
        .next_s = now_s,
        .window_began_s = now_s,
        .least_delays_s = {INFINITY},
    };
}

/* Returns the delay that three windows agree on, or 0. Two would, around a queue's peak. */
static double end_window(struct network_clock *network_clock, double now_s)
{
    double *delays_s = network_clock->least_delays_s;
    double least_s = fmin(delays_s[0], fmin(delays_s[1], delays_s[2]));
    double most_s = fmax(delays_s[0], fmax(delays_s[1], delays_s[2]));
    double lasting_s = least_s > TOLERANCE_S && most_s - least_s < STEADY_S ? least_s : 0;
    delays_s[2] = delays_s[1] - lasting_s;
    delays_s[1] = delays_s[0] - lasting_s;
    delays_s[0] = INFINITY;
    network_clock->window_began_s = now_s;
    return lasting_s;
}

struct sample_timing network_clock_observe(struct network_clock *network_clock, size_t count,
                                           double now_s)
{
    double duration_s = (double)count / network_clock->sample_rate_hz;
    double early_s = fmax(network_clock->next_s + duration_s - now_s, 0);
    network_clock->uncertainty_s = fmax(network_clock->uncertainty_s - early_s, 0);
    network_clock->next_s = fmin(network_clock->next_s + duration_s * (1 + MAX_DRIFT), now_s);
    double delay_s = now_s - network_clock->next_s;
    network_clock->least_delays_s[0] = fmin(network_clock->least_delays_s[0], delay_s);
    network_clock->knows_origin |= delay_s <= TOLERANCE_S;

    struct sample_timing timing = {.taken_s = network_clock->next_s - duration_s -
                                              network_clock->uncertainty_s};
    if (now_s - network_clock->window_began_s >= WINDOW_S) {
        double gap_s = end_window(network_clock, now_s);
        network_clock->next_s += gap_s;
        network_clock->uncertainty_s =
            fmin(network_clock->uncertainty_s + gap_s, MAX_UNCERTAINTY_S);
        if (network_clock->knows_origin)
            timing.lost = (uint64_t)(gap_s * network_clock->sample_rate_hz);
    }
    return timing;
}

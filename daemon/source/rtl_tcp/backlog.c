#include "source/rtl_tcp/backlog.h"

#include <math.h>

#define MAX_DRIFT 500e-6
/* Under one of rtl_tcp's blocks, which is the least that it drops. */
#define TOLERANCE_S 0.03
/* Holds two of those blocks at the lowest rate. */
#define WINDOW_S 1.1
#define STEADY_S 0.01
#define MAX_DOUBT_S 1.0

void backlog_start(struct backlog *backlog, double sample_rate_hz, double now_s)
{
    *backlog = (struct backlog){
        .sample_rate_hz = sample_rate_hz,
        .next_s = now_s,
        .window_began_s = now_s,
        .least_delays_s = {INFINITY},
    };
}

/* Returns the delay that three windows agree on, or 0. Two would, around a queue's peak. */
static double end_window(struct backlog *backlog, double now_s)
{
    double *delays_s = backlog->least_delays_s;
    double least_s = fmin(delays_s[0], fmin(delays_s[1], delays_s[2]));
    double most_s = fmax(delays_s[0], fmax(delays_s[1], delays_s[2]));
    double lasting_s = least_s > TOLERANCE_S && most_s - least_s < STEADY_S ? least_s : 0;
    delays_s[2] = delays_s[1] - lasting_s;
    delays_s[1] = delays_s[0] - lasting_s;
    delays_s[0] = INFINITY;
    backlog->window_began_s = now_s;
    return lasting_s;
}

struct sample_timing backlog_observe(struct backlog *backlog, size_t count, double now_s)
{
    double duration_s = (double)count / backlog->sample_rate_hz;
    double early_s = fmax(backlog->next_s + duration_s - now_s, 0);
    backlog->doubt_s = fmax(backlog->doubt_s - early_s, 0);
    backlog->next_s = fmin(backlog->next_s + duration_s * (1 + MAX_DRIFT), now_s);
    double delay_s = now_s - backlog->next_s;
    backlog->least_delays_s[0] = fmin(backlog->least_delays_s[0], delay_s);
    backlog->knows_origin |= delay_s <= TOLERANCE_S;

    struct sample_timing timing = {.taken_s = backlog->next_s - duration_s - backlog->doubt_s};
    if (now_s - backlog->window_began_s >= WINDOW_S) {
        double gap_s = end_window(backlog, now_s);
        backlog->next_s += gap_s;
        backlog->doubt_s = fmin(backlog->doubt_s + gap_s, MAX_DOUBT_S);
        if (backlog->knows_origin)
            timing.lost = (uint64_t)(gap_s * backlog->sample_rate_hz);
    }
    return timing;
}

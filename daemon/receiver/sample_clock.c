#include "receiver/sample_clock.h"

#include <math.h>

static const double max_drift = 500e-6; /* above any crystal's error */
static const double max_pull_back = 0.01;
static const double pause_s = 1;

double sample_clock_stamp(struct sample_clock *clock, const struct iq_block *block, bool is_paced,
                          double arrival_s)
{
    double duration_s = (double)block->count / block->tuning.sample_rate_hz;
    double late_s = arrival_s - duration_s - clock->next_s;

    double time_s = clock->next_s;
    if (!clock->is_set || (block->starts_run && late_s > 0) || (!is_paced && late_s > pause_s))
        time_s += late_s;
    else if (late_s > 0)
        time_s += fmin(late_s, max_drift * duration_s);
    else
        time_s -= fmin(-late_s, (is_paced ? max_pull_back : max_drift) * duration_s);

    *clock = (struct sample_clock){.is_set = true, .next_s = time_s + duration_s};
    return time_s;
}

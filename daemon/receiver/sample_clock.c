#include "receiver/sample_clock.h"

#include <math.h>

static const double max_drift = 500e-6; /* above any crystal's error */
static const double max_pull_back = 0.01;
static const double pause_s = 1;
static const double punctual_within_s = 0.15;

double sample_clock_stamp(struct sample_clock *clock, const struct iq_block *block, bool is_paced,
                          double arrival_s)
{
    double duration_s = (double)block->count / block->tuning.sample_rate_hz;
    double late_s = arrival_s - duration_s - clock->next_s;
    /* After a hold-up a backlog comes at once. If the lateness stays, the source's clock has
     * slipped. */
    bool is_late = late_s > punctual_within_s;
    bool has_slipped = is_paced
                           ? is_late && clock->is_late && arrival_s - clock->late_since_s > pause_s
                           : late_s > pause_s;
    if (!clock->is_late)
        clock->late_since_s = arrival_s;

    double time_s = clock->next_s;
    bool steps = !clock->is_set || (block->starts_run && late_s > 0) || has_slipped;
    if (steps)
        time_s += late_s;
    else if (late_s > 0)
        time_s += fmin(late_s, max_drift * duration_s);
    else
        time_s -= fmin(-late_s, (is_paced ? max_pull_back : max_drift) * duration_s);

    clock->is_set = true;
    clock->is_late = is_late && !steps;
    clock->next_s = time_s + duration_s;
    return time_s;
}

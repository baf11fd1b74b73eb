#include "base/backoff.h"

#include <glib.h>
#include <math.h>

#include "base/clock.h"

double backoff_fail(struct backoff *backoff)
{
    double pause_s = fmin(ldexp(backoff->first_s, (int)MIN(backoff->failures, 30)), backoff->max_s);
    backoff->failures++;
    backoff->retry_at_s = clock_monotonic_s() + pause_s * g_random_double_range(0.7, 1);
    return backoff->retry_at_s;
}

void backoff_reset(struct backoff *backoff)
{
    backoff->failures = 0;
    backoff->retry_at_s = 0;
}

bool backoff_is_due(const struct backoff *backoff)
{
    return backoff->failures == 0 || clock_monotonic_s() >= backoff->retry_at_s;
}

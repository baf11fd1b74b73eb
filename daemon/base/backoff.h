/* Exponential back-off between tries. One thread. Set the first two fields and zero the rest. */
#pragma once

#include <stdbool.h>

struct backoff {
    double first_s, max_s; /* equal for a steady pace */
    unsigned failures;     /* in a row */
    double retry_at_s;     /* monotonic */
};

/* Counts a failure, and returns the new retry_at_s. Each pause is up to 30 % short, at random, so
 * that daemons which lost one server together do not come back together. */
double backoff_fail(struct backoff *backoff);
/* After a success. */
void backoff_reset(struct backoff *backoff);
bool backoff_is_due(const struct backoff *backoff);

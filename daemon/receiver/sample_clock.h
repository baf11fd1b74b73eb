/* Gives each block the time of its first sample. Counting samples is smooth but drifts, and arrival
 * times jitter but are never early; this follows the first and steers it by the second. It runs on
 * the raw clock, so a step or slew of the wall clock cannot upset it. One thread; zero to start. */
#pragma once

#include "base/iq.h"

struct sample_clock {
    bool is_set;
    bool is_late;
    double late_since_s;
    double next_s; /* when the next sample is due */
};

/* `is_paced` is false for a source that may pause, or run faster than its rate. */
double sample_clock_stamp(struct sample_clock *clock, const struct iq_block *block, bool is_paced,
                          double arrival_s);

/* A signal of two levels, as the times at which it changes. Pure. */
#pragma once

#include <stddef.h>

enum {
    MAX_PULSES = 1024 /* later ones are ignored */
};

struct pulses {
    size_t count;
    double rate_hz; /* times count samples at this rate */
    float rises[MAX_PULSES], falls[MAX_PULSES];
};

/* Finds where `values` cross the middle between the two levels, with hysteresis. */
void pulses_slice(struct pulses *pulses, const float *values, size_t count, double low,
                  double high);

static inline float pulse_width(const struct pulses *pulses, size_t i)
{
    return pulses->falls[i] - pulses->rises[i];
}

/* The gap after any pulse but the last. */
static inline float gap_width(const struct pulses *pulses, size_t i)
{
    return pulses->rises[i + 1] - pulses->falls[i];
}

/* The shortest width that is common among pulses or gaps, ignoring glitches. */
double pulses_short_width(const struct pulses *pulses);
/* Removes pulses and gaps that are shorter than `width`. */
void pulses_drop_glitches(struct pulses *pulses, double width);

/* Changes the rate of a whole cut, with no delay. Any thread. */
#pragma once

#include <complex.h>
#include <stddef.h>

struct resampling {
    double input_rate_hz, output_rate_hz;
    double cutoff_hz; /* lowered to what both rates can hold */
    size_t max_count; /* of the result */
};

/* Changes `count` to that of the result, which the caller frees with g_free. */
float complex *resample(const float complex *input, size_t *count, struct resampling how);

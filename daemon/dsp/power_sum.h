/* Mean and peak power over more FFTs than single precision can add up. One thread for each
 * instance. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Set the first two fields, and zero the rest. Memory is taken at the first power_sum_add. */
struct power_sum {
    size_t bins, cells; /* cells of the histogram, or 0 */
    uint64_t ffts;
    double *power;
    float *peak;
    uint32_t *counts;
};

/* `power` times `scale` is each bin's sum over the `ffts`. Counts saturate. */
void power_sum_add(struct power_sum *sum, uint64_t ffts, const float *power, double scale,
                   const float *peak, const uint32_t *counts);
/* Needs at least one FFT. */
void power_sum_read(const struct power_sum *sum, float *mean, float *peak, uint32_t *counts);
/* Frees the memory, and starts afresh. */
void power_sum_clear(struct power_sum *sum);

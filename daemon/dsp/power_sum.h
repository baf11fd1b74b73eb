/* A frame with more FFTs than single precision can add up, gathered part by part. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct power_sum {
    size_t bins, cells; /* cells of the histogram, or 0 */
    uint64_t ffts;
    double *power;
    float *peak;
    uint32_t *counts;
};

/* Memory is taken at the first power_sum_add, and returned by power_sum_clear. */
struct power_sum power_sum_start(size_t bins, size_t cells);
void power_sum_clear(struct power_sum *sum);

/* `traces` holds each bin's sum, then each bin's peak. Counts saturate. */
void power_sum_add(struct power_sum *sum, uint64_t ffts, const float *traces,
                   const uint32_t *counts);
/* Writes means, peaks and counts in the same layout, and starts afresh. */
void power_sum_take(struct power_sum *sum, float *traces, uint32_t *counts);

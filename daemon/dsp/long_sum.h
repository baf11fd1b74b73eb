/* A frame with more FFTs than single precision can add up, gathered part by part. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct long_sum {
    size_t bins, cells; /* cells of the histogram, or 0 */
    uint64_t ffts;
    double *power;
    float *peak;
    uint32_t *counts;
};

/* Memory is taken at the first long_sum_add, and returned by long_sum_clear. */
struct long_sum long_sum_start(size_t bins, size_t cells);
void long_sum_clear(struct long_sum *sum);

/* `traces` holds each bin's sum, then each bin's peak. Counts saturate. */
void long_sum_add(struct long_sum *sum, uint64_t ffts, const float *traces, const uint32_t *counts);
/* Writes means, peaks and counts in the same layout, and starts afresh. */
void long_sum_take(struct long_sum *sum, float *traces, uint32_t *counts);

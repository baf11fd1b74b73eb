#include "dsp/power_sum.h"

#include <glib.h>

#include "base/vectorized.h"

void power_sum_clear(struct power_sum *sum)
{
    g_clear_pointer(&sum->power, g_free);
    g_clear_pointer(&sum->peak, g_free);
    g_clear_pointer(&sum->counts, g_free);
    sum->ffts = 0;
}

VECTORIZED void power_sum_add(struct power_sum *sum, uint64_t ffts, const float *power,
                              double scale, const float *peak, const uint32_t *counts)
{
    if (!sum->power) {
        sum->power = g_new0(double, sum->bins);
        sum->peak = g_new0(float, sum->bins);
        sum->counts = g_new0(uint32_t, sum->cells);
    }
    sum->ffts += ffts;
    for (size_t i = 0; i < sum->bins; i++) {
        sum->power[i] += power[i] * scale;
        sum->peak[i] = MAX(sum->peak[i], peak[i]);
    }
    for (size_t i = 0; i < sum->cells; i++)
        sum->counts[i] += MIN(counts[i], UINT32_MAX - sum->counts[i]);
}

VECTORIZED void power_sum_read(const struct power_sum *sum, float *mean, float *peak,
                               uint32_t *counts)
{
    double scale = 1 / (double)sum->ffts;
    for (size_t i = 0; i < sum->bins; i++) {
        mean[i] = (float)(sum->power[i] * scale);
        peak[i] = sum->peak[i];
    }
    for (size_t i = 0; i < sum->cells; i++)
        counts[i] = sum->counts[i];
}

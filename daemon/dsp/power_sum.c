#include "dsp/power_sum.h"

#include <glib.h>

struct power_sum power_sum_start(size_t bins, size_t cells)
{
    return (struct power_sum){.bins = bins, .cells = cells};
}

void power_sum_clear(struct power_sum *sum)
{
    g_clear_pointer(&sum->power, g_free);
    g_clear_pointer(&sum->peak, g_free);
    g_clear_pointer(&sum->counts, g_free);
    sum->ffts = 0;
}

void power_sum_add(struct power_sum *sum, uint64_t ffts, const float *traces,
                   const uint32_t *counts)
{
    if (!sum->power) {
        sum->power = g_new0(double, sum->bins);
        sum->peak = g_new0(float, sum->bins);
        sum->counts = g_new0(uint32_t, sum->cells);
    }
    sum->ffts += ffts;
    const float *peak = traces + sum->bins;
    for (size_t i = 0; i < sum->bins; i++) {
        sum->power[i] += traces[i];
        sum->peak[i] = MAX(sum->peak[i], peak[i]);
    }
    for (size_t i = 0; i < sum->cells; i++)
        sum->counts[i] += MIN(counts[i], UINT32_MAX - sum->counts[i]);
}

void power_sum_take(struct power_sum *sum, float *traces, uint32_t *counts)
{
    double scale = 1 / (double)sum->ffts;
    for (size_t i = 0; i < sum->bins; i++) {
        traces[i] = (float)(sum->power[i] * scale);
        traces[sum->bins + i] = sum->peak[i];
    }
    for (size_t i = 0; i < sum->cells; i++)
        counts[i] = sum->counts[i];
    power_sum_clear(sum);
}

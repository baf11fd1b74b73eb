#include "features/measure/channel_power.h"

/* Where the running sum reaches `target`, taking each bin's power as spread over its width. */
static double frequency_at_sum(const struct bins *bins, const float *power, double target)
{
    uint32_t index = 0;
    while (index + 1 < bins->count && power[index] < target)
        target -= power[index++];
    double part = power[index] > target ? target / power[index] : 1;
    return bins->start_hz + (index - 0.5 + part) * bins->bin_hz;
}

static double sum_of(const struct bins *bins, const float *power)
{
    double sum = 0;
    for (uint32_t i = 0; i < bins->count; i++)
        sum += power[i];
    return sum;
}

bool channel_is_covered(const struct frame_info *info, struct frequency_range range)
{
    const struct bins *bins = &info->bins;
    double start_hz = bins->start_hz - bins->bin_hz / 2;
    double stop_hz = bins->start_hz + (bins->count + 0.5) * bins->bin_hz;
    return !(range.start_hz < start_hz) && !(range.stop_hz > stop_hz) &&
           !holes_overlap(&info->holes, (struct frequency_range){fmax(range.start_hz, start_hz),
                                                                 fmin(range.stop_hz, stop_hz)});
}

double channel_power(const struct bins *bins, const float *power, double noise_bandwidth_hz)
{
    /* A window makes neighbouring bins overlap, so their plain sum is too high. */
    return sum_of(bins, power) * bins->bin_hz / noise_bandwidth_hz;
}

struct frequency_range channel_occupied(const struct bins *bins, const float *power, double share)
{
    double sum = sum_of(bins, power);
    double outside = sum * (1 - share) / 2;
    return (struct frequency_range){frequency_at_sum(bins, power, outside),
                                    frequency_at_sum(bins, power, sum - outside)};
}

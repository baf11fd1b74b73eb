#include "measure/channel.h"

/* Where the running sum reaches `target`, taking each bin's power as spread over its width. */
static double frequency_at_sum(const struct bins *bins, const float *power, double target)
{
    uint32_t index = 0;
    while (index + 1 < bins->count && power[index] < target)
        target -= power[index++];
    double part = power[index] > target ? target / power[index] : 1;
    return bins->start_hz + (index - 0.5 + part) * bins->bin_hz;
}

struct channel channel_measure(const struct bins *bins, const float *power,
                               double noise_bandwidth_hz, double occupied_share)
{
    double sum = 0;
    for (uint32_t i = 0; i < bins->count; i++)
        sum += power[i];
    double outside = sum * (1 - occupied_share) / 2;
    return (struct channel){
        /* A window makes neighbouring bins overlap, so their plain sum is too high. */
        .power = sum * bins->bin_hz / noise_bandwidth_hz,
        .occupied_start_hz = frequency_at_sum(bins, power, outside),
        .occupied_stop_hz = frequency_at_sum(bins, power, sum - outside),
    };
}

#include "base/bins.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "base/analysis.h"
#include "base/quantity.h"
#include "base/vectorized.h"

const char *const bins_merge_names[] = {"max", "mean", NULL};

struct bins bins_of_fft(uint32_t fft_size, double frequency_hz, double sample_rate_hz)
{
    return (struct bins){.start_hz = analysis_start_hz(fft_size, frequency_hz, sample_rate_hz),
                         .bin_hz = sample_rate_hz / fft_size,
                         .count = fft_size};
}

static double position_of(const struct bins *bins, double frequency_hz, double otherwise)
{
    return isnan(frequency_hz) ? otherwise : (frequency_hz - bins->start_hz) / bins->bin_hz;
}

static uint32_t first_bin_from(const struct bins *bins, double position)
{
    /* A centre that a client was told, and sends back, must name the same bin after rounding. */
    const double slack_bins = 1e-4;
    return (uint32_t)fmin(fmax(ceil(position - slack_bins), 0), bins->count);
}

static uint32_t divide_up(uint32_t value, uint32_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

struct bins_selection bins_select(const struct bins *bins, struct frequency_range range,
                                  uint32_t max_bins)
{
    double low = position_of(bins, range.start_hz, 0);
    double high = position_of(bins, range.stop_hz, bins->count);
    uint32_t first = first_bin_from(bins, low);
    uint32_t end = first_bin_from(bins, high);
    if (first >= end) {
        double nearest = round((low + high) / 2);
        if (!(low < high && nearest >= 0 && nearest < bins->count))
            return (struct bins_selection){0};
        first = (uint32_t)nearest;
        end = first + 1;
    }

    uint32_t group = divide_up(end - first, max_bins);
    return (struct bins_selection){
        .first = first,
        .count = end - first,
        .group = group,
        .merged = {.start_hz = bins->start_hz + (first + (group - 1) / 2.0) * bins->bin_hz,
                   .bin_hz = bins->bin_hz * group,
                   .count = divide_up(end - first, group)},
    };
}

bool bins_check_range(const struct bins *bins, struct frequency_range range, struct error *err)
{
    if (range.start_hz >= range.stop_hz)
        return error_set(err, ERROR_INVALID, "start_hz must be below stop_hz");
    if (bins_select(bins, range, 1).count > 0)
        return true;
    return error_set(err, ERROR_INVALID, "start_hz and stop_hz lie outside the band, %s to %s",
                     quantity_format(bins->start_hz, "Hz").text,
                     quantity_format(bins->start_hz + bins->count * bins->bin_hz, "Hz").text);
}

static float maximum_of(const float *power, uint32_t count)
{
    float maximum = power[0];
    for (uint32_t i = 1; i < count; i++)
        maximum = power[i] > maximum ? power[i] : maximum;
    return maximum;
}

static float mean_of(const float *power, uint32_t count)
{
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += power[i];
    return (float)(sum / count);
}

static void merge_groups(const float *restrict power, size_t groups, uint32_t group,
                         enum bins_merge merge, float *restrict merged)
{
    for (size_t i = 0; merge == MERGE_MAX && i < groups; i++)
        merged[i] = maximum_of(power + i * group, group);
    for (size_t i = 0; merge != MERGE_MAX && i < groups; i++)
        merged[i] = mean_of(power + i * group, group);
}

VECTORIZED void bins_merge(const struct bins_selection *selection, enum bins_merge merge,
                           const float *power, float *merged)
{
    if (selection->count == 0)
        return;
    uint32_t group = selection->group, left = selection->count % group;
    size_t whole = selection->count / group;
    power += selection->first;
    /* The usual groups are constants, which lets their loops be vectorised. */
    if (group == 1)
        memcpy(merged, power, whole * sizeof *merged);
    else if (group == 2)
        merge_groups(power, whole, 2, merge, merged);
    else if (group == 4)
        merge_groups(power, whole, 4, merge, merged);
    else
        merge_groups(power, whole, group, merge, merged);
    merge_groups(power + whole * group, left > 0, left, merge, merged + whole);
}

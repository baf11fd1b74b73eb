#include "features/events/detect/grid.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/level.h"
#include "base/vectorized.h"
#include "dsp/window.h"

enum {
    MIN_BINS = 64,
    MAX_BINS = 16384,
    /* Keeps counts of slices, and the memory that follows from them, bounded at any sample rate. */
    MAX_SLICES_PER_S = 4000,
    SUM_LANES = 32,
};

static const double window_s = 1e-3;
/* Single precision shows nothing real this far below the strongest signal. */
static const float dynamic_range = 1e12F;

/* A quarter of the format's quantization noise in one bin. */
static float min_power(enum iq_format format, uint32_t bins)
{
    if (format == IQ_CF32)
        return (float)LEVEL_FLOOR_POWER;
    double step = format == IQ_CS16 ? 1.0 / 32768 : 1.0 / 128;
    return (float)(step * step / 6 * window_noise_bins(WINDOW_HANN) / bins / 4);
}

struct grid grid_for(enum iq_format format, double sample_rate_hz)
{
    double nearest = exp2(round(log2(sample_rate_hz * window_s)));
    uint32_t bins = (uint32_t)CLAMP(nearest, MIN_BINS, MAX_BINS);
    return (struct grid){bins, sample_rate_hz, format, min_power(format, bins)};
}

uint32_t grid_hop(const struct grid *grid)
{
    return grid->bins / 2;
}

uint32_t grid_slices_in(const struct grid *grid, double duration_s)
{
    double slices_per_s = grid->sample_rate_hz / (SLICE_FFTS * grid_hop(grid));
    return (uint32_t)ceil(duration_s * fmin(slices_per_s, MAX_SLICES_PER_S));
}

uint32_t grid_bins_in(const struct grid *grid, double width_hz)
{
    return (uint32_t)fmin(ceil(width_hz / grid->sample_rate_hz * grid->bins), grid->bins);
}

static void sum_ffts(const float *restrict ffts, size_t count, size_t bins, float *restrict sums)
{
    for (size_t bin = 0; bin < bins; bin++) {
        float sum = 0;
        for (size_t fft = 0; fft < count; fft++)
            sum += ffts[fft * bins + bin];
        sums[bin] = sum;
    }
}

VECTORIZED void slice_mean(const struct grid *grid, const struct slice *slice, float *restrict mean)
{
    size_t bins = grid->bins;
    if (slice->fft_count == SLICE_FFTS)
        sum_ffts(slice->ffts, SLICE_FFTS, bins,
                 mean); /* a constant count keeps each sum in a register */
    else
        sum_ffts(slice->ffts, slice->fft_count, bins, mean);
    float total = band_sum((struct band){0, grid->bins}, mean) / SLICE_FFTS;
    float least = MAX(grid->min_power, total / dynamic_range);
    for (size_t bin = 0; bin < bins; bin++)
        mean[bin] = MAX(mean[bin] / SLICE_FFTS, least);
}

void grid_sum_segments(const struct grid *grid, const float *values, float sums[SEGMENTS])
{
    uint32_t width = grid->bins / SEGMENTS;
    for (uint32_t i = 0; i < SEGMENTS; i++)
        sums[i] = band_sum((struct band){i * width, (i + 1) * width}, values);
}

float grid_lower_quartile(const struct grid *grid, float *ratios, size_t count)
{
    float bias = 1 + 0.4F / sqrtf((float)grid->bins / SEGMENTS);
    return nth_smallest(ratios, count, (count - 1) / 4) * bias;
}

float grid_quantile(const struct grid *grid, const float *values, double share)
{
    float some[MIN_BINS];
    for (size_t i = 0; i < MIN_BINS; i++)
        some[i] = values[i * (grid->bins / MIN_BINS)];
    return nth_smallest(some, MIN_BINS, (size_t)(share * MIN_BINS));
}

uint32_t band_width(struct band band)
{
    return band.high - band.low;
}

uint32_t band_gap(struct band a, struct band b)
{
    uint32_t low = MIN(a.high, b.high), high = MAX(a.low, b.low);
    return high > low ? high - low : 0;
}

bool band_overlaps(struct band a, struct band b)
{
    return a.low < b.high && b.low < a.high;
}

struct band band_union(struct band a, struct band b)
{
    return (struct band){MIN(a.low, b.low), MAX(a.high, b.high)};
}

struct band band_widen(struct band band, uint32_t by, uint32_t bins)
{
    return (struct band){band.low - MIN(by, band.low), MIN(band.high + by, bins)};
}

VECTORIZED float band_sum(struct band band, const float *values)
{
    /* Separate sums, which the compiler may keep in a vector. */
    float lanes[SUM_LANES] = {0}, sum = 0;
    size_t bin = band.low;
    for (; bin + SUM_LANES <= band.high; bin += SUM_LANES)
        for (size_t lane = 0; lane < SUM_LANES; lane++)
            lanes[lane] += values[bin + lane];
    for (; bin < band.high; bin++)
        sum += values[bin];
    for (size_t lane = 0; lane < SUM_LANES / 4; lane++)
        lanes[lane] += lanes[lane + SUM_LANES / 4] + lanes[lane + SUM_LANES / 2] +
                       lanes[lane + SUM_LANES * 3 / 4];
    return sum + (((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) +
                  ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7])));
}

bool band_next_run(const uint8_t *mask, uint32_t bins, struct band *run)
{
    const uint8_t *first = memchr(mask + run->high, 1, bins - run->high);
    if (!first)
        return false;
    run->low = (uint32_t)(first - mask);
    const uint8_t *end = memchr(first, 0, bins - run->low);
    run->high = end ? (uint32_t)(end - mask) : bins;
    return true;
}

float nth_smallest(float *values, size_t count, size_t rank)
{
    for (size_t place = 0; place <= rank; place++) {
        size_t least = place;
        for (size_t i = place + 1; i < count; i++)
            least = values[i] < values[least] ? i : least;
        float displaced = values[place];
        values[place] = values[least];
        values[least] = displaced;
    }
    return values[rank];
}

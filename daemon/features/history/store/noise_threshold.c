#include "features/history/store/noise_threshold.h"

#include <glib.h>
#include <string.h>

#include "base/select.h"
#include "base/vectorized.h"
#include "features/history/store/quantize.h"

enum {
    MIN_PIECE_BINS = 64,
    MIN_SAMPLES = 48,
    MAX_SAMPLES = 1024,
    SCATTER_PAIRS = 64, /* from each row */
};

static const double near_hz = 1.2e6, wide_hz = 32e6;
static const float max_near_over_wide = 3;
static const double quartile_deviations = -0.674;

/* From about `*samples` of the bins; it says how many there were. Bins that are over a first guess
 * by `signal_ratio` are left out, or a busy band would seem noisier. */
static float sample_quartile(const float *power, size_t count, float signal_ratio, size_t *samples)
{
    float values[2 * MAX_SAMPLES], copy[2 * MAX_SAMPLES];
    size_t stride = MAX(count / *samples, 1), found = 0, quiet = 0;
    for (size_t i = stride / 2; i < count; i += stride) {
        if (power[i] > 0)
            values[found++] = power[i];
    }
    memcpy(copy, values, found * sizeof *values);
    *samples = MAX(found, 1);
    float quartile = found ? select_nth(copy, found, found / 4) : 0;
    for (size_t i = 0; i < found; i++)
        quiet += values[i] <= quartile * signal_ratio;
    return quiet < found - found / 16 ? select_nth(values, found, quiet / 4) : quartile;
}

float noise_threshold_quartile(const float *power, size_t count)
{
    return sample_quartile(power, count, INFINITY, &(size_t){MIN_SAMPLES});
}

/* A quantile of averaged noise power, over its mean, after Wilson and Hilferty. */
static double noise_quantile(double averages, double deviations)
{
    double root = 1 - 1 / (9 * averages) + deviations / (3 * sqrt(averages));
    return root * root * root;
}

static size_t count_pieces(size_t bins, double bin_hz, double piece_hz)
{
    return (size_t)fmax(round((double)bins / fmax(piece_hz / bin_hz, MIN_PIECE_BINS)), 1);
}

/* The first bin from `from` on that is over the level, or `end`. Few are. */
VECTORIZED static size_t find_over(const float *power, size_t from, size_t end, float level)
{
    enum {
        AT_ONCE = 32
    };
    for (; from + AT_ONCE <= end && !(power[from] > level); from += AT_ONCE) {
        int is_over = 0;
        for (size_t i = 0; i < AT_ONCE; i++)
            is_over |= power[from + i] > level;
        if (is_over)
            break;
    }
    while (from < end && !(power[from] > level))
        from++;
    return from;
}

/* For bins that share one wide quartile. */
static float apply_wide(const float *power, size_t count, double bin_hz,
                        struct noise_threshold_config config, float *excess, size_t stride)
{
    size_t wanted = (size_t)CLAMP(MAX_SAMPLES / config.averages, MIN_SAMPLES, MAX_SAMPLES);
    size_t samples = wanted, pieces = count_pieces(count, bin_hz, near_hz);
    const float min_margin = powf(10, NOISE_THRESHOLD_MIN_MARGIN_DB / 10.0F);
    double to_mean = config.scale / noise_quantile(config.averages, quartile_deviations);
    float signal_ratio = (float)(fmax(noise_quantile(config.averages, 2.5), min_margin) /
                                 noise_quantile(config.averages, quartile_deviations));
    float wide = sample_quartile(power, count, signal_ratio, &samples), highest = 0;
    for (size_t piece = 0; piece < pieces; piece++) {
        size_t first = count * piece / pieces, end = count * (piece + 1) / pieces;
        float quartile = wide;
        if (pieces > 1) {
            samples = wanted;
            quartile = fminf(sample_quartile(power + first, end - first, signal_ratio, &samples),
                             wide * max_near_over_wide);
        }
        /* The quartile is itself a little uncertain. */
        double margin = noise_quantile(config.averages, config.deviations) *
                        (1 + 3 / sqrt(config.averages * (double)samples));
        float noise = (float)fmax(quartile * to_mean, LEVEL_FLOOR_POWER);
        float threshold = noise * fmaxf((float)margin, min_margin);
        float kept = fmaxf(threshold / 2, noise * min_margin);
        for (size_t i = first; i < end; i++)
            excess[i * stride] = 0;
        for (size_t i = first; (i = find_over(power, i, end, kept)) < end; i++)
            if (power[i] > threshold || (config.before && config.before[i * stride] > 0))
                excess[i * stride] = power[i] - noise;
        highest = fmaxf(highest, threshold);
    }
    return highest;
}

float noise_threshold_apply(const float *power, const struct bins *bins,
                            struct noise_threshold_config config, float *excess, size_t stride)
{
    size_t count = bins->count, pieces = count_pieces(count, bins->bin_hz, wide_hz);
    float highest = 0;
    for (size_t piece = 0; piece < pieces; piece++) {
        size_t first = count * piece / pieces, end = count * (piece + 1) / pieces;
        struct noise_threshold_config own = config;
        own.before = config.before ? config.before + first * stride : NULL;
        highest = fmaxf(highest, apply_wide(power + first, end - first, bins->bin_hz, own,
                                            excess + first * stride, stride));
    }
    return highest;
}

/* Windowing makes next neighbours alike, so it takes bins that are two apart. */
void scatter_add(struct scatter *scatter, const uint16_t *levels, size_t bins)
{
    for (size_t i = 2; i < bins; i += 1 + bins / SCATTER_PAIRS)
        if (levels[i] && levels[i - 2])
            scatter->counts[MIN(ABS(levels[i] - levels[i - 2]),
                                (int)G_N_ELEMENTS(scatter->counts) - 1)]++;
}

/* The logarithm of a mean of n exponential values has a variance of about 1 / (n - 0.3). */
double scatter_averages(const struct scatter *scatter)
{
    uint64_t total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(scatter->counts); i++)
        total += scatter->counts[i];
    size_t median = 0;
    for (uint64_t below = scatter->counts[0]; 2 * below < total;)
        below += scatter->counts[++median];
    double deviation = ((double)median + 0.5) / QUANTIZE_STEPS_PER_DB * G_LN10 / 10 /
                       -quartile_deviations / G_SQRT2;
    return fmax(0.3 + 1 / (deviation * deviation), 1);
}

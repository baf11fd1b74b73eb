#include "features/events/identify/envelope.h"

#include "features/events/identify/numeric.h"

enum {
    LEVEL_BLOCKS = 16,
    MAX_POINTS = 3000,
    MAX_SMOOTHING = 24,
};

/* The amplitude of the pulses, as one figure. */
static float on_level(const float *amplitude, size_t count)
{
    float threshold = quantile_of(amplitude, count, 0.985) / 2;
    double sum = 0, above = 0;
    for (size_t i = 0; i < count; i++) {
        sum += amplitude[i] > threshold ? amplitude[i] : 0;
        above += amplitude[i] > threshold;
    }
    return above > 0 ? (float)(sum / above) : 1;
}

/* Follows the pulses' amplitude through fading, a sagging battery or a radio's AGC. */
static void track_level(const struct baseband *baseband, double levels[LEVEL_BLOCKS])
{
    const float *amplitude = baseband->amplitude;
    size_t count = baseband->count;
    float level = on_level(amplitude, count);
    float floor = CLAMP(2.5F * sqrtf((float)baseband->noise), 0.22F * level, 0.4F * level);
    double weights[LEVEL_BLOCKS + 2] = {0}, sums[LEVEL_BLOCKS + 2] = {0}, all = 0;
    for (size_t block = 0; block < LEVEL_BLOCKS; block++) {
        float weight = 0, sum = 0;
        for (size_t i = block * count / LEVEL_BLOCKS; i < (block + 1) * count / LEVEL_BLOCKS; i++) {
            float power = amplitude[i] > floor ? amplitude[i] * amplitude[i] : 0;
            weight += power;
            sum += power * amplitude[i];
        }
        weights[block + 1] = weight;
        sums[block + 1] = sum;
        all += weight;
    }
    /* Where there are no pulses, the overall level prevails over peaks of the noise. */
    double prior = square(floor / level) * all / LEVEL_BLOCKS + 1e-30;
    for (size_t i = 0; i < LEVEL_BLOCKS; i++)
        levels[i] = (sums[i] + sums[i + 1] + sums[i + 2] + prior * level) /
                    (weights[i] + weights[i + 1] + weights[i + 2] + prior);
}

/* Running sums of the amplitude over its level: count + 1 of them, which the caller frees. */
static double *integrate(const struct baseband *baseband)
{
    double levels[LEVEL_BLOCKS];
    track_level(baseband, levels);
    double *sums = g_new(double, baseband->count + 1);
    double blocks_per_sample = (double)LEVEL_BLOCKS / (double)baseband->count, gain = 1;
    sums[0] = 0;
    for (size_t i = 0; i < baseband->count; i++) {
        if (i % 8 == 0)
            gain = 1 / value_at(levels, LEVEL_BLOCKS, (double)i * blocks_per_sample - 0.5);
        sums[i + 1] = sums[i] + baseband->amplitude[i] * gain;
    }
    return sums;
}

static float mean_around(const double *sums, size_t count, size_t i, size_t length)
{
    size_t from = i - MIN(i, length / 2), to = MIN(from + length, count);
    return (float)(sums[to] - sums[from]) / (float)(to - from);
}

struct two_levels {
    size_t smoothing;
    double low, high, blur, off_share;
};

static struct two_levels fit_levels(const double *sums, size_t count, size_t smoothing)
{
    float points[MAX_POINTS];
    size_t used = MIN(2 * count / (smoothing + 1), MAX_POINTS);
    for (size_t i = 0; i < used; i++)
        points[i] = mean_around(sums, count, i * count / used, smoothing);
    struct two_levels fit = {smoothing, 0.2, 1, INFINITY, 0};
    size_t lows = 0, highs = 0;
    /* The levels are the means of what is clearly on either side. */
    for (int pass = 0; pass < 3; pass++) {
        float lower = (float)(0.65 * fit.low + 0.35 * fit.high);
        float upper = (float)(0.35 * fit.low + 0.65 * fit.high);
        float low_sum = 0, high_sum = 0;
        lows = highs = 0;
        for (size_t i = 0; i < used; i++) {
            lows += points[i] < lower;
            highs += points[i] > upper;
            low_sum += points[i] < lower ? points[i] : 0;
            high_sum += points[i] > upper ? points[i] : 0;
        }
        if (lows < 2 || highs < 2)
            return (struct two_levels){smoothing, 0, 1, INFINITY, 0};
        fit.low = low_sum / (double)lows;
        fit.high = high_sum / (double)highs;
    }
    fit.blur = (double)(used - lows - highs + 1) / (double)MIN(lows, highs);
    fit.off_share = (double)(used + lows - highs) / 2 / (double)used;
    return fit;
}

/* Too little smoothing leaves noise between the levels, and too much leaves edges there. */
static struct two_levels fit_best_levels(const double *sums, size_t count)
{
    struct two_levels best = fit_levels(sums, count, 1);
    for (size_t length = 2; length <= MIN(MAX_SMOOTHING, count / 8); length += (length + 1) / 2) {
        struct two_levels fit = fit_levels(sums, count, length);
        if (fit.blur < best.blur)
            best = fit;
        else if (best.blur < 0.7 || isinf(fit.blur))
            break;
    }
    return best;
}

static void slice(const double *sums, size_t count, const struct two_levels *levels,
                  size_t smoothing, struct pulses *pulses)
{
    g_autofree float *smooth = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        smooth[i] = mean_around(sums, count, i, smoothing);
    /* Noise adds to the low level only, and does not move the point where an edge is half up. */
    pulses_slice(pulses, smooth, count, 0.7 * levels->low, levels->high);
}

void envelope_measure(const struct baseband *baseband, struct envelope *envelope)
{
    size_t count = baseband->count, first = 0, end = count;
    g_autofree double *sums = integrate(baseband);
    while (first + 1 < end && mean_around(sums, count, first, 3) < 0.55)
        first++;
    while (first + 1 < end && mean_around(sums, count, end - 1, 3) < 0.55)
        end--;
    struct two_levels levels = fit_best_levels(sums + first, end - first);
    *envelope = (struct envelope){
        .first = (double)first,
        .end = (double)end,
        .blur = levels.blur,
        .off_share = levels.off_share,
        .off_level = levels.low / levels.high,
        .pulses.rate_hz = baseband->rate_hz,
    };
    if (levels.blur > 1)
        return;
    struct pulses *pulses = &envelope->pulses;
    slice(sums, count, &levels, levels.smoothing, pulses);
    double shortest = pulses_short_width(pulses);
    if (pulses->count > 3 && shortest / 3 >= (double)levels.smoothing + 1)
        slice(sums, count, &levels, (size_t)(shortest / 3), pulses);
    if (pulses->count > 3)
        pulses_drop_glitches(pulses, 0.25 * shortest);
}

bool envelope_has_reversals(const struct envelope *envelope, const struct baseband *baseband)
{
    const struct pulses *pulses = &envelope->pulses;
    double sum = 0;
    for (size_t i = 0; i + 1 < pulses->count; i++)
        sum += cos(value_at(baseband->phase, baseband->count, pulses->rises[i + 1]) -
                   value_at(baseband->phase, baseband->count, pulses->falls[i]));
    return sum < -0.6 * (double)pulses->count;
}

double envelope_carrier_hz(const struct envelope *envelope, const struct baseband *baseband)
{
    const struct pulses *pulses = &envelope->pulses;
    double turned = 0, time = 0;
    for (size_t i = 0; i < pulses->count; i++) {
        double edge = 0.2 * pulse_width(pulses, i);
        double from = pulses->rises[i] + edge, to = pulses->falls[i] - edge;
        turned += value_at(baseband->phase, baseband->count, to) -
                  value_at(baseband->phase, baseband->count, from);
        time += to - from;
    }
    return baseband->center_hz + (time > 0 ? baseband_hz(baseband, turned / time) : 0);
}

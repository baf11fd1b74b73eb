#include "features/events/identify/symbol_clock.h"

#include <string.h>

#include "features/events/identify/numeric.h"

#define MIN_SYMBOLS 12.0
#define BLOCK_SYMBOLS 8.0

enum {
    TRACKING_BLOCKS = 4 /* on either side */
};

static float mean_of(const struct timing_signal *signal)
{
    float sum = 0;
    for (size_t i = 0; i < signal->count; i++)
        sum += signal->points[i];
    return sum / (float)signal->count;
}

/* Padded to at least twice the length, so that no line falls between bins. Returns the size. */
static size_t power_spectrum(const struct timing_signal *signal, float *power)
{
    size_t size = 64;
    while (size < 2 * signal->count)
        size *= 2;
    g_autofree float complex *values = g_new0(float complex, size);
    float mean = mean_of(signal);
    for (size_t i = 0; i < signal->count; i++)
        values[i] = signal->points[i] - mean;
    small_fft(values, size);
    for (size_t i = 0; i < size / 2; i++)
        power[i] = power_of(values[i]);
    return size;
}

static void keep_strongest(struct clock_line *lines, int *count, struct clock_line line)
{
    int at = MIN(*count, CLOCK_CANDIDATES - 1);
    if (at < *count && lines[at].strength >= line.strength)
        return;
    for (; at > 0 && lines[at - 1].strength < line.strength; at--)
        lines[at] = lines[at - 1];
    lines[at] = line;
    *count = MIN(*count + 1, CLOCK_CANDIDATES);
}

int symbol_clock_find(const struct timing_signal *signal, double shortest, double longest,
                      struct clock_line lines[CLOCK_CANDIDATES])
{
    longest = MIN(longest, (double)signal->count * signal->step / MIN_SYMBOLS);
    if (longest < shortest)
        return 0;
    float power[SMALL_FFT_MAX / 2];
    double sums[SMALL_FFT_MAX / 2 + 1] = {0};
    int bins = (int)power_spectrum(signal, power) / 2, count = 0;
    for (int i = 0; i < bins; i++)
        sums[i + 1] = sums[i] + power[i];
    double span = 2 * bins * signal->step;
    /* Noise alone reaches this about once in the range. The symbols themselves decide. */
    double needed = fmax(log((span / shortest - span / longest) / 2), 3.5);
    int lobe = (int)ceil(2.0 * bins / (double)signal->count);
    for (int i = MAX((int)(span / longest), 2 * lobe); i <= MIN(span / shortest + 1, bins - 2);
         i++) {
        if (power[i] <= power[i - 1] || power[i] < power[i + 1])
            continue;
        int reach = MAX(i / 5, 5 * lobe), low = MAX(i - reach, 0), high = MIN(i + reach + 1, bins);
        int own_low = MAX(i - lobe, low), own_high = MIN(i + lobe + 1, high);
        /* The geometric mean of the two sides, since the line lies where the spectrum falls off. */
        double below = (sums[own_low] - sums[low]) / MAX(own_low - low, 1);
        double above = own_high < high ? (sums[high] - sums[own_high]) / (high - own_high) : below;
        double around = sqrt(below * above) + 1e-30;
        double before = sqrtf(power[i - 1]), at = sqrtf(power[i]), after = sqrtf(power[i + 1]);
        double bin = i + (after - before) / (2 * (2 * at - before - after) + 1e-30);
        if (power[i] > needed * around)
            keep_strongest(lines, &count, (struct clock_line){span / bin, power[i] / around});
    }
    return count;
}

size_t symbol_clock_track(const struct timing_signal *signal, double period,
                          double peaks[CLOCK_MAX_SYMBOLS])
{
    enum {
        MAX_BLOCKS = CLOCK_MAX_SYMBOLS / (int)BLOCK_SYMBOLS + 1
    };
    float complex sums[MAX_BLOCKS] = {0};
    double cycles_per_point = signal->step / period;
    size_t count = (size_t)MIN((double)signal->count * cycles_per_point, CLOCK_MAX_SYMBOLS);
    size_t used = MIN((size_t)((double)count / cycles_per_point), signal->count);
    const float *points = signal->points + signal->count - used;
    double first = signal->first + (double)(signal->count - used) * signal->step;
    int blocks = (int)((double)count / BLOCK_SYMBOLS) + 1;
    float complex turn = phasor(2 * G_PI * cycles_per_point), at = 1;
    float mean = mean_of(signal);
    for (size_t i = 0; i < used; i++) {
        sums[(int)((double)i * cycles_per_point / BLOCK_SYMBOLS)] += (points[i] - mean) * at;
        at = times(at, turn);
    }
    double delays[MAX_BLOCKS + 1], delay = 0; /* in symbols */
    for (int block = 0; block <= blocks; block++) {
        float complex sum = 0;
        for (int k = MAX(block - TRACKING_BLOCKS, 0); k < MIN(block + TRACKING_BLOCKS, blocks); k++)
            sum += sums[k];
        delay += remainder(cargf(sum) / (2 * G_PI) - delay, 1);
        delays[block] = delay;
    }
    for (size_t i = 0; i < count; i++)
        peaks[i] = first + period * ((double)i + value_at(delays, (size_t)blocks + 1,
                                                          (double)i / BLOCK_SYMBOLS));
    return count;
}

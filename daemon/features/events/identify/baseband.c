#include "features/events/identify/baseband.h"

#include <string.h>

#include "base/vectorized.h"
#include "features/events/identify/numeric.h"

#define OVERSAMPLING 3.0

enum {
    LANES = 16,
    MAX_DECIMATION = 512,
};

/* A windowed sinc. Each tap stands twice, for I and Q, and zeros fill the last lanes. */
struct low_pass {
    size_t reach; /* samples on either side of the middle */
    size_t floats;
    float *taps;
    double noise_gain;
};

/* `width` is a share of the sample rate. The slope is gentle, so that keying does not ring. */
static struct low_pass design_low_pass(double width)
{
    double cutoff = 0.6 * width;
    struct low_pass filter = {.reach = cutoff < 0.45 ? (size_t)ceil(3.5 / width) : 0};
    size_t length = 2 * filter.reach + 1;
    filter.floats = (2 * length + LANES - 1) / LANES * LANES;
    filter.taps = g_new0(float, filter.floats);
    double sum = 0;
    for (size_t i = 0; i < length; i++) {
        double t = (double)i - (double)filter.reach;
        double sinc = t == 0 ? 1 : sin(2 * G_PI * cutoff * t) / (2 * G_PI * cutoff * t);
        filter.taps[2 * i] = (float)(sinc * square(cos(G_PI * t / (double)(length + 1))));
        sum += filter.taps[2 * i];
    }
    for (size_t i = 0; i < length; i++) {
        filter.taps[2 * i] = filter.taps[2 * i + 1] = (float)(filter.taps[2 * i] / sum);
        filter.noise_gain += square(filter.taps[2 * i]);
    }
    return filter;
}

VECTORIZED static void mix(const float complex *in, float complex *out, size_t count, double step,
                           float scale)
{
    enum {
        BLOCK = 128
    };
    float complex within[BLOCK];
    for (size_t i = 0; i < BLOCK; i++)
        within[i] = scale * phasor(step * (double)i);
    for (size_t first = 0; first < count; first += BLOCK) {
        float complex start = phasor(step * (double)first);
        for (size_t i = 0; i < MIN(BLOCK, count - first); i++)
            out[first + i] = times(in[first + i], times(start, within[i]));
    }
}

VECTORIZED static void decimate(const struct low_pass *filter, const float complex *in,
                                size_t factor, float complex *out, size_t count)
{
    typedef float lanes __attribute__((vector_size(LANES / 2 * sizeof(float))));
    for (size_t k = 0; k < count; k++) {
        const float *from = (const float *)(in + k * factor);
        lanes sums[2] = {0};
        for (size_t i = 0; i < filter->floats; i += LANES) {
            lanes values[2], taps[2];
            memcpy(values, from + i, sizeof values);
            memcpy(taps, filter->taps + i, sizeof taps);
            sums[0] += values[0] * taps[0];
            sums[1] += values[1] * taps[1];
        }
        lanes sum = sums[0] + sums[1];
        out[k] =
            __builtin_complex(sum[0] + sum[2] + sum[4] + sum[6], sum[1] + sum[3] + sum[5] + sum[7]);
    }
}

/* To 0.0001 rad, and without branches, so that its loop vectorises. */
static float fast_angle(float complex value)
{
    float x = fabsf(crealf(value)), y = fabsf(cimagf(value));
    float t = (y - x) / (y + x + 1e-30F), t2 = t * t;
    float angle =
        (float)G_PI_4 + t * (0.999214F + t2 * (-0.321175F + t2 * (0.146264F - t2 * 0.038987F)));
    angle = (float)G_PI_2 - copysignf((float)G_PI_2 - angle, crealf(value));
    return copysignf(angle, cimagf(value));
}

VECTORIZED static void to_polar(const float complex *samples, size_t count, float *amplitude,
                                double *phase)
{
    for (size_t i = 0; i < count; i++)
        amplitude[i] = sqrtf(power_of(samples[i]));
    phase[0] = 0;
    for (size_t i = 1; i < count; i++)
        phase[i] = fast_angle(times(samples[i], conjf(samples[i - 1])));
    for (size_t i = 1; i < count; i++)
        phase[i] += phase[i - 1];
}

struct baseband baseband_extract(const struct identify_input *input, size_t first, size_t end,
                                 const struct occupied_band *band, double width_hz)
{
    double width = MAX(width_hz / input->sample_rate_hz, 1 / (OVERSAMPLING * MAX_DECIMATION));
    struct low_pass filter = design_low_pass(width);
    size_t factor = MAX((size_t)(1 / (OVERSAMPLING * width)), 1);

    g_autofree float complex *mixed = g_new0(float complex, end - first + filter.floats);
    size_t before = MIN(first, filter.reach), after = MIN(input->count - end, filter.reach);
    mix(input->samples + first - before, mixed + filter.reach - before,
        before + end - first + after, -2 * G_PI * band->center_hz / input->sample_rate_hz,
        (float)(1 / sqrt(band->power)));

    size_t count = (end - first + factor - 1) / factor;
    struct baseband baseband = {
        .count = count,
        .rate_hz = input->sample_rate_hz / (double)factor,
        .center_hz = input->center_hz + band->center_hz,
        .noise = band->noise_per_hz * input->sample_rate_hz * filter.noise_gain / band->power,
        .samples = g_new(float complex, count),
        .amplitude = g_new(float, count),
        .phase = g_new(double, count),
    };
    decimate(&filter, mixed, factor, baseband.samples, count);
    to_polar(baseband.samples, count, baseband.amplitude, baseband.phase);
    g_free(filter.taps);
    return baseband;
}

void baseband_clear(struct baseband *baseband)
{
    g_free(baseband->samples);
    g_free(baseband->amplitude);
    g_free(baseband->phase);
}

struct baseband baseband_part(const struct baseband *whole, double first, double end)
{
    size_t from = (size_t)CLAMP(ceil(first), 0, (double)whole->count);
    struct baseband part = *whole;
    part.count = (size_t)CLAMP(end, (double)from, (double)whole->count) - from;
    part.samples += from;
    part.amplitude += from;
    part.phase += from;
    return part;
}

double baseband_hz(const struct baseband *baseband, double radians)
{
    return radians * baseband->rate_hz / (2 * G_PI);
}

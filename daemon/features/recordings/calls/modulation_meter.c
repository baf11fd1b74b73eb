#include "features/recordings/calls/modulation_meter.h"

enum {
    ENVELOPE_CHUNKS = 4,
    STRIDE = 4, /* leaves 12 kS/s */
    SAMPLES = CHANNEL_NARROW_SAMPLES / STRIDE,
    /* Two such means in a row follow the carrier, but nothing from 250 Hz up. */
    MEAN_SAMPLES = 49,
};

static double power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

/* A steady power S in noise has a mean square of power of 2 mean^2 - S^2. */
struct envelope_powers measure_envelope(const struct band_channel *channel)
{
    size_t count = channel->count / ENVELOPE_CHUNKS;
    struct envelope_powers powers = {0};
    for (size_t chunk = 0; chunk < ENVELOPE_CHUNKS; chunk++) {
        double mean = 0, mean_square = 0;
        for (size_t i = 0; i < count; i++) {
            double power = power_of(channel->samples[chunk * count + i]);
            mean += power / (double)count;
            mean_square += power * power / (double)count;
        }
        double steady = sqrt(fmax(2 * mean * mean - mean_square, 0));
        powers.total += mean / ENVELOPE_CHUNKS;
        powers.unsteady += (mean - steady) / ENVELOPE_CHUNKS;
    }
    return powers;
}

/* Leaves MEAN_SAMPLES - 1 fewer. */
static void running_mean(const double complex *values, size_t count, double complex *means)
{
    double complex sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i] - (i >= MEAN_SAMPLES ? values[i - MEAN_SAMPLES] : 0);
        if (i + 1 >= MEAN_SAMPLES)
            means[i + 1 - MEAN_SAMPLES] = sum / MEAN_SAMPLES;
    }
}

struct sideband_powers measure_sidebands(const struct band_channel *channel, double offset_hz)
{
    double complex samples[SAMPLES], once[SAMPLES], carrier[SAMPLES];
    double complex mixer = 1, step = cexp(-2 * G_PI * I * offset_hz * STRIDE / channel->rate_hz);
    for (size_t i = 0; i < SAMPLES; i++, mixer *= step)
        samples[i] = channel->samples[i * STRIDE] * mixer;
    size_t delay = MEAN_SAMPLES - 1, count = SAMPLES - 2 * delay;
    running_mean(samples, SAMPLES, once);
    running_mean(once, SAMPLES - delay, carrier);

    struct sideband_powers powers = {0};
    for (size_t i = 0; i < count; i++) {
        double power = power_of(carrier[i]) + DBL_MIN;
        double complex rest = (samples[i + delay] - carrier[i]) * conj(carrier[i]);
        powers.carrier += power / (double)count;
        powers.in_phase += creal(rest) * creal(rest) / power / (double)count;
        powers.quadrature += cimag(rest) * cimag(rest) / power / (double)count;
    }
    return powers;
}

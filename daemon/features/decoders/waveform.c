#include "features/decoders/waveform.h"

#include <math.h>
#include <string.h>

#include "base/vectorized.h"
#include "features/decoders/resample.h"

enum {
    BLOCK = 32,     /* samples whose mean power is one level */
    LEAD_IN = 4096, /* rtl_433's noise estimate has a time constant of 1024 samples */
    STEPS_PER_OCTAVE = 4,
    LEVEL_STEPS = 256 * STEPS_PER_OCTAVE,
};

/* rtl_433 ends a packet after a gap of at most 100 ms. */
static const double silence_s = 0.105;
static const float signal_amplitude = 0.7F;
static const double full_deviation_hz = 8000;

/* ---- Levels ---- */

struct levels {
    float signal, noise; /* powers */
};

static float power_of(float complex value)
{
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

VECTORIZED static float block_power(const float complex *samples)
{
    const float *values = (const float *)samples;
    float sums[8] = {0};
    for (size_t i = 0; i < 2 * BLOCK; i += 8)
        for (size_t lane = 0; lane < 8; lane++)
            sums[lane] += values[i + lane] * values[i + lane];
    return (sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]) / BLOCK;
}

/* A float's exponent and first two bits are a logarithmic scale. */
static uint32_t step_of(float power)
{
    uint32_t bits;
    memcpy(&bits, &power, sizeof bits);
    return (bits >> 21) % LEVEL_STEPS;
}

static float power_at_rank(const uint32_t *histogram, size_t rank)
{
    uint32_t step = 0;
    for (size_t below = histogram[0]; below <= rank && step + 1 < LEVEL_STEPS;)
        below += histogram[++step];
    uint32_t bits = step << 21 | 1U << 20;
    float power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* The strongest millisecond is passed over, so that a click does not set the level. The noise is
 * the median of what lies well below the signal. */
static struct levels measure_levels(const float complex *samples, size_t count, double rate_hz)
{
    uint32_t histogram[LEVEL_STEPS] = {0};
    size_t blocks = count / BLOCK;
    for (size_t i = 0; i < blocks; i++)
        histogram[step_of(block_power(samples + i * BLOCK))]++;
    size_t passed_over = MIN((size_t)(1e-3 * rate_hz / BLOCK), blocks / 20);
    float signal = blocks ? power_at_rank(histogram, blocks - 1 - passed_over) : 0;
    if (!isnormal(signal))
        return (struct levels){1, 0};
    size_t quiet = 0;
    for (uint32_t step = 0; step < step_of(signal / 6); step++)
        quiet += histogram[step];
    return (struct levels){signal, quiet ? power_at_rank(histogram, quiet / 2) : 0};
}

/* ---- IQ ---- */

static void *grow(GByteArray *bytes, size_t count)
{
    g_byte_array_set_size(bytes, bytes->len + (guint)count);
    return bytes->data + bytes->len - count;
}

void waveform_fill(GByteArray *bytes, uint8_t value, size_t count)
{
    memset(grow(bytes, count), value, count);
}

/* NaN becomes -1. */
static float clip(float value)
{
    value = value > -1 ? value : -1;
    return value < 1 ? value : 1;
}

VECTORIZED static void add_scaled(GByteArray *bytes, const float complex *samples, size_t count,
                                  float gain, enum iq_format format)
{
    const float *restrict values = (const float *)samples;
    void *restrict room = grow(bytes, count * iq_sample_bytes(format));
    if (format == IQ_CU8)
        for (size_t i = 0; i < 2 * count; i++)
            ((uint8_t *)room)[i] = (uint8_t)(int)(clip(values[i] * gain) * 127.49F + 128);
    else if (format == IQ_CS16)
        for (size_t i = 0; i < 2 * count; i++)
            ((int16_t *)room)[i] = (int16_t)(clip(values[i] * gain) * INT16_MAX);
    else
        for (size_t i = 0; i < 2 * count; i++)
            ((float *)room)[i] = values[i] * gain;
}

/* Rises slowly to the noise's power, since a detector would take a step for a pulse. */
static void add_lead_in(GByteArray *bytes, float amplitude, enum iq_format format)
{
    g_autofree float complex *ramp = g_new(float complex, LEAD_IN);
    for (int i = 0; i < LEAD_IN; i++)
        ramp[i] = sqrtf(fminf(2.0F * (float)i / LEAD_IN, 1));
    add_scaled(bytes, ramp, LEAD_IN, amplitude, format);
}

double waveform_add_iq(GByteArray *bytes, const struct decoder_cut *cut, double rate_hz,
                       enum iq_format format, float overdrive)
{
    size_t count = cut->count;
    g_autofree float complex *resampled =
        fabs(cut->sample_rate_hz / rate_hz - 1) < 1e-6
            ? NULL
            : resample(cut->samples, &count,
                       (struct resampling){cut->sample_rate_hz, rate_hz, INFINITY,
                                           WAVEFORM_MAX_SAMPLES});
    const float complex *samples = resampled ? resampled : cut->samples;
    struct levels levels = measure_levels(samples, count, rate_hz);
    float gain = overdrive * signal_amplitude / sqrtf(levels.signal);
    add_lead_in(bytes, gain * sqrtf(levels.noise), format);
    add_scaled(bytes, samples, count, gain, format);
    waveform_fill(bytes, format == IQ_CU8 ? 128 : 0,
                  (size_t)(silence_s * rate_hz) * iq_sample_bytes(format));
    return LEAD_IN / rate_hz;
}

/* ---- FM ---- */

static float complex turn(float complex now, float complex before)
{
    return __builtin_complex(crealf(now) * crealf(before) + cimagf(now) * cimagf(before),
                             cimagf(now) * crealf(before) - crealf(now) * cimagf(before));
}

/* Replaces each sample by its frequency less the mean one, as a share of the full deviation. */
static void discriminate(float complex *samples, size_t count, double rate_hz, double deviation_hz)
{
    float squelch = measure_levels(samples, count, rate_hz).signal / 30;
    double weighted = 0, weight = 1e-30;
    for (size_t i = 0; i < count; i += BLOCK) {
        bool is_open = i + BLOCK < count && block_power(samples + i) > squelch;
        for (size_t n = i; n < MIN(i + BLOCK, count); n++) {
            float power = power_of(samples[n]);
            float angle = is_open ? cargf(turn(samples[n + 1], samples[n])) : 0;
            samples[n] = __builtin_complex(angle, (float)is_open);
            weighted += is_open ? angle * power : 0;
            weight += is_open ? power : 0;
        }
    }
    float mean = (float)(weighted / weight), gain = (float)(rate_hz / (2 * G_PI * deviation_hz));
    for (size_t i = 0; i < count; i++)
        samples[i] = (crealf(samples[i]) - mean) * cimagf(samples[i]) * gain;
}

void waveform_add_fm(GByteArray *bytes, const struct decoder_cut *cut, double rate_hz)
{
    /* A weak signal's measured width leaves out its sidebands. */
    double cutoff_hz = fmax(0.6 * cut->signal.bandwidth_hz, full_deviation_hz);
    double wide_rate_hz = rate_hz * ceil(cutoff_hz / 0.45 / rate_hz);
    size_t count = cut->count;
    g_autofree float complex *wide = resample(
        cut->samples, &count,
        (struct resampling){cut->sample_rate_hz, wide_rate_hz, cutoff_hz, WAVEFORM_MAX_SAMPLES});
    discriminate(wide, count, wide_rate_hz, cutoff_hz);
    g_autofree float complex *narrow =
        wide_rate_hz > rate_hz
            ? resample(wide, &count, (struct resampling){wide_rate_hz, rate_hz, INFINITY, count})
            : NULL;
    const float complex *audio = narrow ? narrow : wide;
    int16_t *room = grow(bytes, count * sizeof *room);
    for (size_t i = 0; i < count; i++)
        room[i] = (int16_t)(clip(crealf(audio[i])) * INT16_MAX);
    waveform_fill(bytes, 0, (size_t)(silence_s * rate_hz) * sizeof *room);
}

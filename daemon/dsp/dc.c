#include "dsp/dc.h"

#include <glib.h>
#include <math.h>

#include "base/vectorized.h"

/* Samples that share one weight. */
enum {
    CHUNK_SAMPLES = 256
};

/* Leaves room for float files that hold unscaled 16-bit values. */
static const float max_sample_value = 65536;

/* Reads both bytes of a sample at once. A chunk's sums fit 16 bits, which keeps the vectors full.
 */
static struct dc_sums sum_bytes(const uint16_t *samples, size_t count, uint16_t flip, double zero)
{
    uint16_t i = 0, q = 0;
    for (size_t n = 0; n < count; n++) {
        uint16_t both = GUINT16_FROM_LE(samples[n]) ^ flip;
        i += both & 0xff;
        q += both >> 8;
    }
    double weight = (double)count;
    return (struct dc_sums){i / zero - weight, q / zero - weight, weight};
}

static struct dc_sums sum_cs16(const int16_t *values, size_t count)
{
    int32_t i = 0, q = 0;
    for (size_t n = 0; n < count; n++) {
        i += values[2 * n];
        q += values[2 * n + 1];
    }
    return (struct dc_sums){i / 32768.0, q / 32768.0, (double)count};
}

static struct dc_sums sum_cf32(const float *values, size_t count)
{
    struct dc_sums sums = {0};
    for (size_t n = 0; n < count; n++) {
        float i = values[2 * n], q = values[2 * n + 1];
        if (fabsf(i) <= max_sample_value && fabsf(q) <= max_sample_value) {
            sums.i += i;
            sums.q += q;
            sums.weight++;
        }
    }
    return sums;
}

static struct dc_sums sum_chunk(enum iq_format format, const void *samples, size_t count)
{
    switch (format) {
    case IQ_CU8:
        return sum_bytes(samples, count, 0, 127.5);
    case IQ_CS8:
        return sum_bytes(samples, count, 0x8080, 128);
    case IQ_CS16:
        return sum_cs16(samples, count);
    default:
        return sum_cf32(samples, count);
    }
}

static void leak_and_add(struct dc_sums *sums, double kept, struct dc_sums added, double gain)
{
    sums->i = sums->i * kept + added.i * gain;
    sums->q = sums->q * kept + added.q * gain;
    sums->weight = sums->weight * kept + added.weight * gain;
}

struct dc_estimator dc_start(enum iq_format format, double memory_samples)
{
    return (struct dc_estimator){.format = format,
                                 .memory_samples = MAX(memory_samples, 4 * CHUNK_SAMPLES)};
}

VECTORIZED void dc_add(struct dc_estimator *estimator, const void *samples, size_t count)
{
    size_t sample_bytes = iq_sample_bytes(estimator->format);
    double leak_per_sample = 2 / estimator->memory_samples;
    for (size_t start = 0; start < count; start += CHUNK_SAMPLES) {
        size_t length = MIN(CHUNK_SAMPLES, count - start);
        struct dc_sums chunk =
            sum_chunk(estimator->format, (const char *)samples + start * sample_bytes, length);
        estimator->seen_samples += (double)length;
        double fade_in = MIN(1, estimator->seen_samples * leak_per_sample);
        double leak = (double)length * leak_per_sample;
        leak_and_add(&estimator->once, 1 - leak, chunk, fade_in);
        leak_and_add(&estimator->twice, 1 - leak, estimator->once, leak);
    }
}

void dc_estimate(const struct dc_estimator *estimator, float dc[2])
{
    const struct dc_sums *sums = &estimator->twice;
    bool is_known = isnormal(sums->weight);
    dc[0] = is_known ? (float)(sums->i / sums->weight) : 0;
    dc[1] = is_known ? (float)(sums->q / sums->weight) : 0;
}

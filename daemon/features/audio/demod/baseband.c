#include "features/audio/demod/baseband.h"

#include <math.h>

static const double dc_memory_s = 1;
/* Its square must be finite even after 120 dB of gain. */
static const float largest_value = 1e12F;

static void decode(enum iq_format format, const void *raw, size_t count, float *values)
{
    const uint8_t *u8 = raw;
    const int8_t *s8 = raw;
    const int16_t *s16 = raw;
    const float *f32 = raw;
    switch (format) {
    case IQ_CU8:
        for (size_t i = 0; i < count; i++)
            values[i] = ((float)u8[i] - 127.5F) / 127.5F;
        break;
    case IQ_CS8:
        for (size_t i = 0; i < count; i++)
            values[i] = (float)s8[i] / 128;
        break;
    case IQ_CS16:
        for (size_t i = 0; i < count; i++)
            values[i] = (float)s16[i] / 32768;
        break;
    default:
        for (size_t i = 0; i < count; i++)
            values[i] = fabsf(f32[i]) <= largest_value ? f32[i] : 0;
    }
}

void baseband_convert(struct baseband *baseband, const struct baseband_labels *labels,
                      double sample_rate_hz, const void *raw, size_t count, float complex *samples)
{
    float *values = (float *)samples;
    decode(labels->format, raw, 2 * count, values);
    if (labels->remove_dc) {
        if (baseband->dc.format != labels->format)
            baseband->dc = dc_start(labels->format, dc_memory_s * sample_rate_hz);
        float dc[2];
        dc_add(&baseband->dc, raw, count);
        dc_estimate(&baseband->dc, dc);
        for (size_t i = 0; i < count; i++) {
            values[2 * i] -= dc[0];
            values[2 * i + 1] -= dc[1];
        }
    }
    for (size_t i = 0; labels->swap_iq && i < count; i++) {
        float first = values[2 * i];
        values[2 * i] = values[2 * i + 1];
        values[2 * i + 1] = first;
    }
}

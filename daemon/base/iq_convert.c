#include "base/iq_convert.h"

#include <math.h>
#include <string.h>

#include "base/vectorized.h"

/* No loop here exits early, so that each one vectorises. */

VECTORIZED void iq_to_float(enum iq_format format, const void *samples, size_t count, float limit,
                            float *restrict values)
{
    const uint8_t *u8 = samples;
    const int8_t *s8 = samples;
    const int16_t *s16 = samples;
    const float *f32 = samples;
    switch (format) {
    case IQ_CU8:
        for (size_t i = 0; i < 2 * count; i++)
            values[i] = ((float)u8[i] - 127.5F) * (1 / 127.5F);
        break;
    case IQ_CS8:
        for (size_t i = 0; i < 2 * count; i++)
            values[i] = (float)s8[i] / 128;
        break;
    case IQ_CS16:
        for (size_t i = 0; i < 2 * count; i++)
            values[i] = (float)s16[i] / 32768;
        break;
    default:
        for (size_t i = 0; i < 2 * count; i++)
            values[i] = fabsf(f32[i]) <= limit ? f32[i] : 0;
    }
}

/* Rounding down is rounding to the nearest step, since zero lies at 127.5. */
void iq_to_cu8(enum iq_format format, const void *samples, size_t count, uint8_t *restrict bytes)
{
    const int8_t *s8 = samples;
    const int16_t *s16 = samples;
    const float *f32 = samples;
    switch (format) {
    case IQ_CS8:
        for (size_t i = 0; i < 2 * count; i++)
            bytes[i] = (uint8_t)(s8[i] - INT8_MIN);
        break;
    case IQ_CS16:
        for (size_t i = 0; i < 2 * count; i++)
            bytes[i] = (uint8_t)((s16[i] - INT16_MIN) >> 8);
        break;
    case IQ_CF32:
        for (size_t i = 0; i < 2 * count; i++) {
            float scaled = (isnan(f32[i]) ? 0 : f32[i]) * 127.5F + 128;
            bytes[i] = (uint8_t)(scaled < 0 ? 0 : scaled > UINT8_MAX ? UINT8_MAX : scaled);
        }
        break;
    default:
        memcpy(bytes, samples, 2 * count);
    }
}

#define SWAP_PAIRS(type)                                                                           \
    for (type *pair = samples, *end = pair + 2 * count; pair < end; pair += 2) {                   \
        type in_phase = pair[0];                                                                   \
        pair[0] = pair[1];                                                                         \
        pair[1] = in_phase;                                                                        \
    }

void iq_swap(enum iq_format format, void *samples, size_t count)
{
    if (format == IQ_CF32) {
        SWAP_PAIRS(float)
    } else if (format == IQ_CS16) {
        SWAP_PAIRS(int16_t)
    } else {
        SWAP_PAIRS(uint8_t)
    }
}

static bool bytes_clip(const uint8_t *values, size_t count, uint8_t lowest)
{
    uint8_t clips = 0;
    for (size_t i = 0; i < count; i++)
        clips |= (uint8_t)(values[i] - lowest + 1) < 2; /* the highest is lowest - 1 */
    return clips;
}

static bool shorts_clip(const int16_t *values, size_t count)
{
    const int16_t top_of_12_bits = 2047 * 16; /* narrower converters leave the low bits zero */
    int clips = 0;
    for (size_t i = 0; i < count; i++)
        clips |= (values[i] >= top_of_12_bits) | (values[i] <= -top_of_12_bits);
    return clips;
}

static bool floats_clip(const float *values, size_t count)
{
    int clips = 0;
    for (size_t i = 0; i < count; i++)
        clips |= fabsf(values[i]) >= 1;
    return clips;
}

VECTORIZED bool iq_is_clipped(enum iq_format format, const void *samples, size_t count)
{
    switch (format) {
    case IQ_CU8:
        return bytes_clip(samples, 2 * count, 0);
    case IQ_CS8:
        return bytes_clip(samples, 2 * count, 0x80);
    case IQ_CS16:
        return shorts_clip(samples, 2 * count);
    default:
        return floats_clip(samples, 2 * count);
    }
}

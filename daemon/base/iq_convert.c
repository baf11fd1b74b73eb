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

/* `lowest` is the byte of the most negative value. */
static float peak_of_bytes(const uint8_t *values, size_t count, uint8_t lowest)
{
    uint8_t low = 127, high = 128;
    for (size_t i = 0; i < count; i++) {
        uint8_t value = values[i] ^ lowest;
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    return fmaxf(high - 127.5F, 127.5F - low) / 127.5F;
}

static float peak_of_shorts(const int16_t *values, size_t count)
{
    const float top_of_12_bits = 2047 * 16; /* narrower converters leave the low bits zero */
    int16_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = (int16_t)(values[i] < low ? values[i] : low);
        high = (int16_t)(values[i] > high ? values[i] : high);
    }
    return fmaxf(high, -(float)low) / top_of_12_bits;
}

/* Compared as integers, which order the same way and vectorise. NaN counts as 0. */
static float peak_of_floats(const float *values, size_t count)
{
    const int32_t infinity = 0x7f800000;
    int32_t high = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits &= INT32_MAX;
        bits &= -(bits <= infinity);
        high = bits > high ? bits : high;
    }
    float peak;
    memcpy(&peak, &high, sizeof peak);
    return peak;
}

VECTORIZED float iq_peak(enum iq_format format, const void *samples, size_t count)
{
    if (format == IQ_CF32)
        return fminf(peak_of_floats(samples, 2 * count), 1);
    if (format == IQ_CS16)
        return fminf(peak_of_shorts(samples, 2 * count), 1);
    return peak_of_bytes(samples, 2 * count, format == IQ_CS8 ? 0x80 : 0);
}

#include "receiver/clipping.h"

#include <math.h>

/* No loop here exits early, so that each one vectorises. */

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

bool clipping_in_block(const struct iq_block *block)
{
    size_t count = 2 * block->count;
    switch (block->tuning.format) {
    case IQ_CU8:
        return bytes_clip(block->samples, count, 0);
    case IQ_CS8:
        return bytes_clip(block->samples, count, 0x80);
    case IQ_CS16:
        return shorts_clip(block->samples, count);
    default:
        return floats_clip(block->samples, count);
    }
}

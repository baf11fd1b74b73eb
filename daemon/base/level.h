/* Linear power to dBFS. */
#pragma once

#include <math.h>
#include <stdint.h>

#define LEVEL_FLOOR_DBFS (-200.0)
#define LEVEL_FLOOR_POWER 1e-20
#define LEVEL_CEILING_POWER 1e30

/* Always finite: zero and NaN read as the floor. */
static inline double level_dbfs(double power)
{
    if (!(power > LEVEL_FLOOR_POWER))
        return LEVEL_FLOOR_DBFS;
    return 10 * log10(power < LEVEL_CEILING_POWER ? power : LEVEL_CEILING_POWER);
}

/* The same for loops over many bins, which it lets the compiler vectorise. Right to 0.0001 dB. */
static inline float level_dbfs_single(float power)
{
    const float db_per_octave = 3.01029996F, db_per_neper = 8.68588964F;
    const int32_t root_half_bits = 0x3f3504f3, mantissa_mask = 0x7fffff;
    union {
        float value;
        int32_t bits;
    } number = {power}, floor = {(float)LEVEL_FLOOR_POWER}, ceiling = {(float)LEVEL_CEILING_POWER},
      result, floor_dbfs = {(float)LEVEL_FLOOR_DBFS};
    /* Positive floats are in the order of their bits. NaN and infinity come after the rest. */
    int32_t is_floor = -(number.bits <= floor.bits || number.bits > 0x7f800000);
    int32_t bits = (number.bits < ceiling.bits ? number.bits : ceiling.bits) & ~is_floor;

    /* power = 2^octaves * m, with m within half an octave of 1, and ln m = 2 artanh t. */
    int32_t octaves = (bits - root_half_bits) >> 23;
    number.bits = ((bits - root_half_bits) & mantissa_mask) + root_half_bits;
    float t = (number.value - 1) / (number.value + 1), t2 = t * t;
    result.value =
        db_per_octave * (float)octaves + db_per_neper * t * (1 + t2 * (1.0F / 3 + t2 * 0.2F));
    result.bits = (result.bits & ~is_floor) | (floor_dbfs.bits & is_floor);
    return result.value;
}

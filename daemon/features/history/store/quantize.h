/* Levels as they are stored: 2 is -200 dB, each step is 0.25 dB, the top is +300 dB, and 0 is no
 * value. Live rows use steps of 0.5 dB; imports and merged means use every step. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/level.h"

enum {
    QUANTIZE_STEPS_PER_DB = 4,
    QUANTIZE_MIN = 2, /* even, so that half-dB steps give even levels */
    QUANTIZE_MAX = QUANTIZE_MIN + 500 * QUANTIZE_STEPS_PER_DB,
    QUANTIZE_LEVELS = 2048,
};

/* `level_db` is finite, and `step` is 1 or 2. */
static inline uint16_t quantize_db(float level_db, int step)
{
    float level = (level_db - (float)LEVEL_FLOOR_DBFS) * QUANTIZE_STEPS_PER_DB + QUANTIZE_MIN;
    level = level < QUANTIZE_MIN ? QUANTIZE_MIN : level;
    level = level > QUANTIZE_MAX ? QUANTIZE_MAX : level;
    return (uint16_t)((int)(level / (float)step + 0.5F) * step);
}

static inline uint16_t quantize_power(float power, int step)
{
    return quantize_db(level_dbfs_single(power), step);
}

static inline float dequantize_db(float level)
{
    return (level - QUANTIZE_MIN) / QUANTIZE_STEPS_PER_DB + (float)LEVEL_FLOOR_DBFS;
}

/* The linear power of each of the QUANTIZE_LEVELS; 0 for no value. */
const float *dequantize_power_table(void);
void dequantize_powers(const uint16_t *levels, size_t count, float *power);

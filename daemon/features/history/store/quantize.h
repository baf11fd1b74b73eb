/* Levels as they are stored: quarters of a dB above the floor, and 0 for no value. Any thread. */
#pragma once

#include <stdint.h>

#include "base/level.h"

enum {
    CODES_PER_DB = 4,
    CODE_FLOOR = 2, /* even, so that half-dB steps have even codes */
    CODE_CEILING = CODE_FLOOR + 500 * CODES_PER_DB,
    CODE_COUNT = 2048,
};

/* `level_db` is finite, and `step` is 1 or 2 codes. */
static inline uint16_t code_of_db(float level_db, int step)
{
    float code = (level_db - (float)LEVEL_FLOOR_DBFS) * CODES_PER_DB + CODE_FLOOR;
    code = code < CODE_FLOOR ? CODE_FLOOR : code;
    code = code > CODE_CEILING ? CODE_CEILING : code;
    return (uint16_t)((int)(code / (float)step + 0.5F) * step);
}

static inline uint16_t code_of_power(float power, int step)
{
    return code_of_db(level_dbfs_single(power), step);
}

static inline float code_db(float code)
{
    return (code - CODE_FLOOR) / CODES_PER_DB + (float)LEVEL_FLOOR_DBFS;
}

/* The linear power of each of CODE_COUNT codes; 0 for no value. */
const float *code_powers(void);

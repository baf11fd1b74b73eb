/* Linear power to dBFS. */
#pragma once

#include <math.h>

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

/* The same for loops over many bins: quicker, and right to 0.0001 dB. */
static inline float level_dbfs_single(float power)
{
    const float db_per_octave = 3.01029996F;
    if (!(power > (float)LEVEL_FLOOR_POWER))
        return (float)LEVEL_FLOOR_DBFS;
    return db_per_octave *
           log2f(power < (float)LEVEL_CEILING_POWER ? power : (float)LEVEL_CEILING_POWER);
}

/* A block of demodulated sound. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SOUND_RATE_HZ = 48000,
    SOUND_USUAL_SAMPLES = 1920, /* in a block */
    SOUND_MAX_SAMPLES = 2304,
};

struct sound {
    size_t count;
    float level_dbfs; /* the power in the passband */
    bool is_open;     /* the squelch */
    bool is_silent;   /* every sample is zero */
    int16_t samples[SOUND_MAX_SAMPLES];
};

static inline int64_t sound_samples_in(double seconds)
{
    return llround(seconds * SOUND_RATE_HZ);
}

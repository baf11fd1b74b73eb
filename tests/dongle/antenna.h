/* Turns a scene into the bytes that a dongle so tuned would send. */
#pragma once

#include "chip.h"
#include "scene.h"

enum {
    ANTENNA_FILTER_TAPS = 33
};

struct antenna {
    uint64_t noise_state;
    float filter_memory[2][ANTENNA_FILTER_TAPS - 1];
    uint8_t counter;
    double turns[SCENE_MAX_TONES];
    double time_s; /* since the tones last changed */
};

void antenna_render(struct antenna *antenna, const struct scene *scene,
                    const struct reception *reception, uint8_t *bytes, size_t count);

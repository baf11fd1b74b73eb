/* Generates the bytes that a dongle would send for a scene and a tuning. Under the bus lock. */
#pragma once

#include "chip.h"
#include "scene.h"

enum {
    GENERATOR_FILTER_TAPS = 33
};

struct generator {
    uint64_t noise_state;
    float filter_memory[2][GENERATOR_FILTER_TAPS - 1];
    uint8_t counter;
    double turns[SCENE_MAX_TONES];
    double agc_db, agc_due_s; /* the first is relative to the gain at which levels hold */
    double time_s;            /* since the tones last changed */
};

void generator_render(struct generator *generator, const struct scene *scene,
                      const struct tuning *tuning, uint8_t *bytes, size_t count);

/* Renders the demo's band as cs16 samples. One thread per instance. */
#pragma once

#include "source/source.h"

#define DEMO_AUTOMATIC_GAIN_DB 30.0

struct demo_synth;

/* `start_s` is the band's time at the first sample, 0 or more. The caller owns the result. */
struct demo_synth *demo_synth_create(const struct source_config *config, double start_s);
void demo_synth_destroy(struct demo_synth *synth);

void demo_synth_render(struct demo_synth *synth, int16_t *samples, size_t count);

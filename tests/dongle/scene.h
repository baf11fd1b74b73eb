/* One dongle and what it hears, from a line of words such as "serial=1 tone=100.3e6:-20".
 * docs/sources.md lists them. */
#pragma once

#include <stddef.h>

enum {
    SCENE_MAX_TONES = 16
};

struct tone {
    double frequency_hz, level_dbfs;
    double length_s, period_s, count; /* of bursts; 0 for a steady tone */
};

struct scene {
    char serial[64];
    struct tone tones[SCENE_MAX_TONES];
    size_t tone_count;
    double noise_dbfs, mean_byte, ppm, blog_v4;
    double roll_off, settle_ms, wandering_dc;
    double open_error, submit_error, control_delay_ms, reader_delay_ms, stall, stall_opens, lose;
    double bounce_at, no_tuner, wedged;
};

/* Aborts on a word that it does not know, so that a typo cannot pass a test. */
void scene_parse(struct scene *scene, const char *line);

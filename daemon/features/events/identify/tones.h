/* Fits evenly spaced tones, which may drift together, to a series of frequencies. Pure. */
#pragma once

#include <stddef.h>

struct tones {
    int count;
    double middle, drift; /* at time 0, and for each unit of time */
    double half_spacing;
    /* Half the spacing over the scatter around the tones. Values with no tones reach about 2. */
    double clarity;
    double rarest_share; /* of the values, at the tone that has the fewest */
};

struct tones tones_fit(const float *values, const float *times, size_t count, int tone_count);

/* From 0 for the lowest. */
int tones_nearest(const struct tones *tones, double value, double time);

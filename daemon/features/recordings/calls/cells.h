/* A coarse power spectrum of the whole band. Plain data; any thread. */
#pragma once

#include <stddef.h>

#include "base/bins.h"

/* The cells are about 250 Hz wide, at the antenna, and their powers add up to the band's. */
struct cells {
    struct bins axis;
    float *power;
};

/* Of zeros. The caller frees `power`. */
struct cells cells_create(struct bins axis);
void cells_zero(struct cells *cells);
void cells_add(struct cells *sum, const struct cells *part, double weight);

/* The cell that holds a frequency, or the nearest. */
size_t cells_index(const struct cells *cells, double frequency_hz);
double cells_frequency_hz(const struct cells *cells, size_t index);
/* Between two frequencies, in either order. */
double cells_power(const struct cells *cells, double from_hz, double to_hz);
/* Moves a window of `reach_hz` each way until the power in it, less the noise, is centred. It stays
 * within `limits`. */
double cells_centroid_hz(const struct cells *cells, double start_hz, double reach_hz,
                         struct frequency_range limits, double noise_per_hz);

/* The noise floor of a trace in linear power, and the peaks that stand out of it. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The median. `count` is at least 1. */
float peaks_floor(const float *power, uint32_t count);

/* Lists, strongest first, up to `limit` bins that are 6 dB over the floor and over the dips
 * on both sides, and returns how many. Takes linear time. */
size_t peaks_find(const float *power, uint32_t count, float floor, uint32_t *indices, size_t limit);

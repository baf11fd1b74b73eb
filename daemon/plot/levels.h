/* Rows of levels in dB: fitting them to pixels, and colouring them. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct level_range {
    double low_db, high_db;
};

/* The inputs from *first up to the result, at least one, that output `index` covers. */
size_t levels_covered(size_t index, size_t outputs, size_t inputs, size_t *first);

/* Raises each output to the highest input that it covers. NaN counts as absent on both sides. */
void levels_merge(float *outputs, size_t output_count, const float *inputs, size_t input_count);

/* From just under the noise to the strongest level. */
struct level_range levels_colour_range(const float *levels_db, size_t count);

/* 0xRRGGBB, from dark at 0 to light at 1. NaN is grey. */
uint32_t levels_colour(double fraction);

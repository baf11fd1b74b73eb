/* Order statistics in linear time. Both reorder the values, and may overwrite some; none may be
 * NaN. Any thread. */
#pragma once

#include <stddef.h>

/* From the lowest, which is 0. */
float select_nth(float *values, size_t count, size_t nth);
/* The value that has this share of the others below it; NAN if there are none. */
float select_quantile(float *values, size_t count, double share);

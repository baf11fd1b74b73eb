/* Passes over raw IQ on the host. Counts are of complex samples. Any thread. */
#pragma once

#include "base/iq.h"

/* Fills 2 * count floats, with 1 for full scale. A cf32 value that is not within `limit` of zero
 * becomes 0, so that one bad number cannot spoil a running sum. */
void iq_to_float(enum iq_format format, const void *samples, size_t count, float limit,
                 float *values);
/* Fills 2 * count bytes, rounding to the nearest step and clipping. */
void iq_to_cu8(enum iq_format format, const void *samples, size_t count, uint8_t *bytes);
/* Exchanges I and Q in place. */
void iq_swap(enum iq_format format, void *samples, size_t count);
/* The largest value, where 1 is a limit of the format, and so clipping. */
float iq_peak(enum iq_format format, const void *samples, size_t count);

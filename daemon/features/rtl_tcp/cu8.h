/* Samples of any format as the unsigned bytes that rtl_tcp carries. Any thread. */
#pragma once

#include "base/iq.h"

/* Fills 2 * count bytes. Full scale stays full scale, and what lies beyond it is clipped. */
void cu8_convert(enum iq_format format, const void *samples, size_t count, uint8_t *bytes);
void cu8_swap_iq(uint8_t *bytes, size_t count);

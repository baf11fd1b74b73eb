/* Window functions. Any thread. */
#pragma once

#include "base/analysis.h"

/* `size` periodic factors that sum to 1, so that a tone of amplitude 1 on a bin's centre has power
 * 1. The caller frees them with g_free. */
double *window_create(enum window_kind kind, uint32_t size);

/* The equivalent noise bandwidth, in bins. */
double window_noise_bins(enum window_kind kind);

/* Window functions. Any thread. */
#pragma once

#include "base/analysis.h"

/* `size` periodic factors that sum to 1, so that a tone of amplitude 1 on a bin's centre has power
 * 1. The caller frees them with g_free. */
double *window_create(enum window_kind kind, uint32_t size);

/* The equivalent noise bandwidth, in bins. */
double window_noise_bins(enum window_kind kind);

enum {
    WINDOW_REACH_BINS = 4
};

/* The share of a tone's amplitude that shows this many bins from the one on whose centre it lies.
 * None shows beyond WINDOW_REACH_BINS. */
double window_response(enum window_kind kind, int distance_bins);

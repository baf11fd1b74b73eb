/* The signals in a spectrum of lasting levels: a carrier or a station is one, however many bins it
 * covers. Pure functions. */
#pragma once

#include <glib.h>

#include "base/bins.h"

struct steady_signal {
    uint32_t first, end, peak; /* the bins in which it is over the noise, and the strongest */
    double frequency_hz;       /* the centre of its power */
    double bandwidth_hz;       /* that holds 99 % of its power; at least a bin */
    float level_db, snr_db;    /* of the strongest bin */
};

/* `power` is linear, and not above 0 where nothing was measured. `averages` is how many FFTs it is
 * as smooth as. The caller owns the result, an array of steady_signal by frequency. */
GArray *steady_signals_find(const float *power, const struct bins *bins, double averages);

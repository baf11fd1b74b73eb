/* Evenly spaced bins, and cutting and merging them. Any thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct bins {
    double start_hz; /* centre of the first */
    double bin_hz;
    uint32_t count;
};

/* Half-open. NAN leaves that side at the band's edge. */
struct frequency_range {
    double start_hz, stop_hz;
};

enum bins_merge {
    MERGE_MAX,
    MERGE_MEAN,
};

/* Names by value, NULL-terminated. */
extern const char *const bins_merge_names[];

/* Some of a spectrum's bins, merged in groups. The last group may be short. */
struct bins_selection {
    uint32_t first, count; /* of the spectrum's bins; a count of 0 means none */
    uint32_t group;
    struct bins merged;
};

/* The bins of an FFT, by ascending frequency. */
struct bins bins_of_fft(uint32_t fft_size, double frequency_hz, double sample_rate_hz);

/* The bins whose centres are in the range, in as many groups as `max_bins` allows. A range that
 * lies between two centres gets the nearest bin. */
struct bins_selection bins_select(const struct bins *bins, struct frequency_range range,
                                  uint32_t max_bins);

/* Fails, saying where the band is, for a range that is upside down or selects nothing. */
bool bins_check_range(const struct bins *bins, struct frequency_range range, struct error *err);

/* Fills selection->merged.count values from a whole spectrum of linear power. */
void bins_merge(const struct bins_selection *selection, enum bins_merge merge, const float *power,
                float *merged);

/* The detector's time-frequency grid, and ranges of its bins. Plain data; any thread.
 *
 * The FFT's length is the power of two nearest to 1 ms, from 64 to 16384, and its Hann windows
 * overlap by half. Decisions are taken on slices, the means of SLICE_FFTS FFTs. An event's edges
 * and peak come from the single FFTs. */
#pragma once

#include "base/iq.h"

enum {
    SLICE_FFTS = 8,
    /* The whole band's level is judged from this many equal parts. */
    SEGMENTS = 16,
};

/* Longer than the gaps within on-off keying, and shorter than those between TDMA bursts. */
#define MAX_PAUSE_S 0.0125

struct grid {
    uint32_t bins;
    double sample_rate_hz;
    enum iq_format format;
    float min_power; /* in a bin: anything below is quantization error */
};

/* Bins from `low` up to, but not including, `high`. */
struct band {
    uint32_t low, high;
};

/* Power is linear and finite, by ascending frequency. */
struct slice {
    uint64_t number;    /* from the start of its run of samples */
    uint32_t fft_count; /* fewer than SLICE_FFTS only at the end of a run */
    const float *ffts;
    bool is_clipped;
};

struct grid grid_for(enum iq_format format, double sample_rate_hz);

uint32_t grid_hop(const struct grid *grid);
/* Both round up. */
uint32_t grid_slices_in(const struct grid *grid, double duration_s);
uint32_t grid_bins_in(const struct grid *grid, double width_hz);

/* Writes each bin's mean over a whole slice, never less than min_power. */
void slice_mean(const struct grid *grid, const struct slice *slice, float *mean);

void grid_sum_segments(const struct grid *grid, const float *values, float sums[SEGMENTS]);
/* Of some segments' ratios to the floor, so that signals in the others do not count. Is 1 in noise.
 * Reorders them. */
float grid_lower_quartile(const struct grid *grid, float *ratios, size_t count);
/* The value below which about that share of the bins lie. */
float grid_quantile(const struct grid *grid, const float *values, double share);

uint32_t band_width(struct band band);
/* The bins between two bands: 0 if they touch. */
uint32_t band_gap(struct band a, struct band b);
bool band_overlaps(struct band a, struct band b);
struct band band_union(struct band a, struct band b);
struct band band_widen(struct band band, uint32_t by, uint32_t bins);
float band_sum(struct band band, const float *values);
/* Moves *run, which starts zeroed, to the next run of ones in a mask of ones and zeros. */
bool band_next_run(const uint8_t *mask, uint32_t bins, struct band *run);

/* The value with `rank` smaller ones before it. Reorders `values`, of which there are few. */
float nth_smallest(float *values, size_t count, size_t rank);

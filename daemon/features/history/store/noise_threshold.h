/* Tells signals from noise in one spectrum, by that spectrum alone, so that neither a change of
 * gain nor a drifting floor counts as a signal. Pure functions.
 *
 * The noise is found from the lower quartile of the surrounding 1.2 MHz or 64 bins. It is taken to
 * be at most 5 dB over that of the surrounding 32 MHz, which lets a wide signal show. The threshold
 * is 6 dB over the noise, or as much more as a noisy spectrum needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/bins.h"

#define NOISE_THRESHOLD_MIN_MARGIN_DB 6

struct noise_threshold_config {
    double averages;   /* how many independent FFTs each bin is the mean of */
    double deviations; /* noise passes the threshold as seldom as a normal variable passes this */
    double scale;      /* of the noise found: below 1 where it is known to be lower */
    /* May be NULL. The `excess` of the spectrum before: a bin that was busy there stays so down to
     * half of a threshold that had to be raised. */
    const float *before;
};

/* For a spectrum that is judged alone: one bin in ten million is a false alarm. */
#define NOISE_THRESHOLD_SINGLE_DEVIATIONS 5.2

/* Writes to every `stride`th value of `excess` the bin's power less the noise, or 0 for a bin under
 * the threshold. A power that is not above 0 is no measurement. Returns the highest threshold. */
float noise_threshold_apply(const float *power, const struct bins *bins,
                            struct noise_threshold_config config, float *excess, size_t stride);
/* The lower quartile of all that was measured, or 0. */
float noise_threshold_quartile(const float *power, size_t count);

/* Finds `averages` for rows that do not say, from how their bins scatter. Starts as {0}. */
struct scatter {
    uint32_t counts[64]; /* of differences, in quantized levels */
};

void scatter_add(struct scatter *scatter, const uint16_t *levels, size_t bins);
double scatter_averages(const struct scatter *scatter);

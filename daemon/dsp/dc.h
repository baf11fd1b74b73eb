/* A running estimate of the DC offset in raw IQ. One thread for each instance.
 *
 * The weights rise smoothly from the first sample and fall smoothly to the newest. With a sharp
 * edge at either end, strong signals would leak into the estimate and come back as a centre spike.
 */
#pragma once

#include "base/iq.h"

struct dc_sums {
    double i, q, weight;
};

struct dc_estimator {
    enum iq_format format;
    double memory_samples;
    double seen_samples;
    struct dc_sums once, twice; /* two leaky sums in series */
};

/* An estimator that has seen nothing, and forgets over about `memory_samples`. */
struct dc_estimator dc_start(enum iq_format format, double memory_samples);
/* Samples that are not finite, or absurdly large, are left out. */
void dc_add(struct dc_estimator *estimator, const void *samples, size_t count);
/* In units of full scale, in the order that a sample is stored. */
void dc_estimate(const struct dc_estimator *estimator, float dc[2]);

/* Raw IQ as complex floats. One thread for each instance. */
#pragma once

#include <complex.h>

#include "dsp/dc.h"

/* What raw samples mean. */
struct baseband_labels {
    enum iq_format format;
    double frequency_hz;
    bool swap_iq, remove_dc;
};

/* Starts zeroed. */
struct baseband {
    struct dc_estimator dc;
};

/* Samples that are not finite, or absurdly large, become zero. */
void baseband_convert(struct baseband *baseband, const struct baseband_labels *labels,
                      double sample_rate_hz, const void *raw, size_t count, float complex *samples);

/* What a cut looks like: its spectrogram, and its amplitude and frequency against time. Any thread.
 * The caller owns each result, whose fields openapi.json describes. */
#pragma once

#include <complex.h>

#include "base/json.h"
#include "dsp/opencl_context.h"

struct pictured_cut {
    const float complex *samples;
    size_t count; /* at least 1 */
    double rate_hz, bandwidth_hz;
};

/* Blocks while it builds a kernel, unless a channel_cutter has done so. NULL after a failure. */
cJSON *picture_spectrogram(const struct opencl_context *opencl, const struct pictured_cut *cut,
                           size_t columns, struct error *err);
cJSON *picture_amplitude(const struct pictured_cut *cut, size_t points);
cJSON *picture_frequency(const struct pictured_cut *cut, size_t points);

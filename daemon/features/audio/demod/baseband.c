#include "features/audio/demod/baseband.h"

#include "base/iq_convert.h"

static const double dc_memory_s = 1;
/* Its square must be finite even after 120 dB of gain. */
static const float max_sample_value = 1e12F;

void baseband_convert(struct baseband *baseband, const struct baseband_labels *labels,
                      double sample_rate_hz, const void *raw, size_t count, float complex *samples)
{
    float *values = (float *)samples;
    iq_to_float(labels->format, raw, count, max_sample_value, values);
    if (labels->remove_dc) {
        if (baseband->dc.format != labels->format)
            baseband->dc = dc_start(labels->format, dc_memory_s * sample_rate_hz);
        float dc[2];
        dc_add(&baseband->dc, raw, count);
        dc_estimate(&baseband->dc, dc);
        for (size_t i = 0; i < count; i++) {
            values[2 * i] -= dc[0];
            values[2 * i + 1] -= dc[1];
        }
    }
    if (labels->swap_iq)
        iq_swap(IQ_CF32, values, count);
}

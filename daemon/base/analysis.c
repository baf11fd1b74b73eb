#include "base/analysis.h"

#include <stddef.h>

const char *const window_names[] = {"hann", "rect", "hamming", "blackman-harris", "flattop", NULL};

uint32_t analysis_hop(const struct analysis *analysis)
{
    /* The nudge keeps a product such as 100 * 0.29 from rounding down a whole sample. */
    return analysis->fft_size - (uint32_t)(analysis->fft_size * analysis->overlap + 1e-6);
}

double analysis_start_hz(uint32_t fft_size, double frequency_hz, double sample_rate_hz)
{
    uint32_t bins_below = fft_size / 2;
    return frequency_hz - bins_below * (sample_rate_hz / fft_size);
}

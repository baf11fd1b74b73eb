/* How samples become a spectrum: the choices that a user makes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum window_kind {
    WINDOW_HANN,
    WINDOW_RECT,
    WINDOW_HAMMING,
    WINDOW_BLACKMAN_HARRIS,
    WINDOW_FLATTOP,
};

/* Names by value, NULL-terminated. */
extern const char *const window_names[];

enum {
    FFT_SIZE_MIN = 64,
    FFT_SIZE_MAX = 1 << 22,
};

struct analysis {
    uint32_t fft_size;
    enum window_kind window;
    double overlap;
    bool swap_iq;
    bool remove_dc;
};

/* Samples from the start of one FFT to the start of the next. */
uint32_t analysis_hop(const struct analysis *analysis);
/* Centre of the lowest bin. The tuned frequency is the centre of bin fft_size / 2. */
double analysis_start_hz(uint32_t fft_size, double frequency_hz, double sample_rate_hz);

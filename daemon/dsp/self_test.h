/* The known-answer test that every FFT plan passes before it is used: some drivers compile a kernel
 * without complaint and then compute wrong results. Any thread. */
#pragma once

#include <complex.h>

#include "base/analysis.h"
#include "base/error.h"
#include "base/iq.h"

/* Writes tones of known level that lie on the centres of bins. */
void self_test_signal(uint32_t fft_size, enum iq_format format, void *samples, size_t count);

/* Both check every bin of that signal's transform, and name `device` in the error. */

/* `traces` holds the power summed over `ffts` windows, then the peaks. */
bool self_test_check(const char *device, const struct analysis *analysis, const float *traces,
                     size_t ffts, struct error *err);
/* `bins` holds `rows` unscaled transforms without a window, with 0 Hz first. Checks phase too. */
bool self_test_check_complex(const char *device, uint32_t fft_size, bool is_inverse,
                             const float complex *bins, size_t rows, struct error *err);

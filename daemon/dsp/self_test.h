/* The test that kernels pass before they are trusted: some drivers compile one without a word and
 * then compute nonsense. Any thread. */
#pragma once

#include "base/analysis.h"
#include "base/error.h"
#include "base/iq.h"

/* Writes tones of known level that lie on the centres of bins. */
void self_test_signal(uint32_t fft_size, enum iq_format format, void *samples, size_t count);

/* Checks every bin of that signal's spectrum: the sums over `ffts` windows, then the peaks. */
bool self_test_check(const struct analysis *analysis, const float *traces, size_t ffts,
                     struct error *err);

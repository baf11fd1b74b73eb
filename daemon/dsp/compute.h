/* The OpenCL device that spectra are computed on. Immutable once open: any thread may use it. */
#pragma once

#include "base/error.h"
#include "fft/spectrumfft.h"

struct compute;

/* `choice` is "auto", "gpu", "cpu" or part of a device's name, in any letter case. A device must pass
 * a known-answer test; one that fails is logged and the next match is tried. Blocks for seconds with
 * a cold kernel cache, and may replace signal handlers. The caller owns the result. */
struct compute *compute_open(const char *choice, struct error *err);
/* Accepts NULL. Destroy the device's spectra first. */
void compute_close(struct compute *compute);

const char *compute_name(const struct compute *compute);
/* "gpu", "cpu" or "accelerator". */
const char *compute_type(const struct compute *compute);
struct sfft_target compute_target(const struct compute *compute);

/* The OpenCL device that spectra are computed on. Immutable once open: any thread may use it. */
#pragma once

#include "base/error.h"
#include "dsp/opencl_devices.h"
#include "fft/spectrumfft.h"

struct compute;

/* `choice` is "auto", "gpu", "cpu" or part of a device's name, in any letter case. A device must
 * pass a known-answer test; one that fails is logged and the next match is tried. Blocks for
 * seconds with a cold kernel cache, and may replace signal handlers. The caller owns the result. */
struct compute *compute_open(const char *choice, struct error *err);
/* One given device, before any test. The caller owns the result. */
struct compute *compute_open_untested(const struct opencl_device *device, struct error *err);
/* Accepts NULL. Destroy the device's spectra first. */
void compute_close(struct compute *compute);

const char *compute_name(const struct compute *compute);
/* "gpu", "cpu" or "accelerator". */
const char *compute_type(const struct compute *compute);
struct sfft_target compute_target(const struct compute *compute);
const struct opencl_device *compute_device(const struct compute *compute);

/* Turn the result of a call into an error that names the device and the `action`, such as "plan the
 * FFT". They return whether the call succeeded. */
bool compute_check_cl(const struct compute *compute, cl_int status, const char *action,
                      struct error *err);
bool compute_check_fft(const struct compute *compute, enum sfft_status status, const char *action,
                       struct error *err);

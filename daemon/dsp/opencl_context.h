/* The OpenCL device that spectra are computed on. Immutable once open: any thread may use it. */
#pragma once

#include "base/error.h"
#include "dsp/opencl_devices.h"
#include "fft/spectrumfft.h"

struct opencl_context;

/* `choice` is "auto", "gpu", "cpu" or part of a device's name, in any letter case. A device must
 * pass a known-answer test; one that fails is logged and the next match is tried. Blocks for
 * seconds with a cold kernel cache, and may replace signal handlers. The caller owns the result. */
struct opencl_context *opencl_open(const char *choice, struct error *err);
/* One given device, before any test. The caller owns the result. */
struct opencl_context *opencl_open_untested(const struct opencl_device *device, struct error *err);
/* Accepts NULL. Destroy the device's spectra first. */
void opencl_close(struct opencl_context *opencl);

/* The same device without threads of its own, whose kernels run on the thread that enqueues them;
 * or `opencl` itself where the driver offers none. */
const struct opencl_context *opencl_inline(const struct opencl_context *opencl);

/* These two accept NULL. */
const char *opencl_name(const struct opencl_context *opencl);
/* "gpu", "cpu" or "accelerator". */
const char *opencl_type(const struct opencl_context *opencl);
struct sfft_target opencl_target(const struct opencl_context *opencl);
const struct opencl_device *opencl_context_device(const struct opencl_context *opencl);

/* Ask before each plan: LLVM ends the process if the disk fills while it writes a kernel. */
bool opencl_can_build(const struct opencl_context *opencl, struct error *err);

/* Turn the result of a call into an error that names the device and the `action`, such as "plan the
 * FFT". They return whether the call succeeded. */
bool opencl_check_cl(const struct opencl_context *opencl, cl_int status, const char *action,
                     struct error *err);
bool opencl_check_fft(const struct opencl_context *opencl, enum sfft_status status,
                      const char *action, struct error *err);

/* Specialises the kernels for one schedule through -D options, and builds them. */
#pragma once

#include "ends.h"

enum sfft_status fft_build_cpu_passes(const struct fft_device *device,
                                      const struct fft_schedule *schedule,
                                      const struct fft_source *source, const struct fft_sink *sink,
                                      cl_kernel *kernel);

/* The source and the sink are this pass's own. With `loops`, a slot takes more than one row. */
enum sfft_status fft_build_gpu_pass(const struct fft_device *device,
                                    const struct fft_schedule *schedule, unsigned number,
                                    const struct fft_source *source, const struct fft_sink *sink,
                                    bool loops, cl_kernel *kernel);

/* Makes `collect`, then `fold`. */
enum sfft_status fft_build_collectors(const struct fft_device *device, unsigned lanes,
                                      cl_kernel kernels[2]);

static inline bool fft_chosen(enum fft_choice choice, bool by_default)
{
    return choice == FFT_DEFAULT ? by_default : choice == FFT_YES;
}

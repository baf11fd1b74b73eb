/* Specialises the kernels for one schedule through -D options, and builds them. */
#pragma once

#include "ends.h"

/* Only a program whose sink is totals has the last two. */
struct fft_kernels {
    cl_kernel passes, collect, fold;
};

void fft_kernels_release(struct fft_kernels *kernels);

enum sfft_status fft_build_cpu_passes(const struct fft_device *device,
                                      const struct fft_schedule *schedule,
                                      const struct fft_source *source, const struct fft_sink *sink,
                                      struct fft_kernels *kernels);

/* The source and the sink are this pass's own. With `loops`, a slot takes more than one row. */
enum sfft_status fft_build_gpu_pass(const struct fft_device *device,
                                    const struct fft_schedule *schedule, unsigned number,
                                    const struct fft_source *source, const struct fft_sink *sink,
                                    bool loops, struct fft_kernels *kernels);

static inline bool fft_chosen(enum fft_choice choice, bool by_default)
{
    return choice == FFT_DEFAULT ? by_default : choice == FFT_YES;
}

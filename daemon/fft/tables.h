/* Tables that the host computes in double precision and lays out in the order that kernels read. */
#pragma once

#include "schedule.h"

#include <stdint.h>

struct fft_complex {
    double re, im;
};

/* A factor for each index below `count`, and zero beyond. There are none if `at` is NULL. */
struct fft_factors {
    struct fft_complex (*at)(const void *context, size_t index);
    const void *context;
    size_t count;
    bool is_complex;
};

/* exp(-2 pi i numerator / denominator) */
struct fft_complex fft_root(uint64_t numerator, uint64_t denominator);

enum sfft_status fft_upload_twiddles(const struct fft_device *device,
                                     const struct fft_schedule *schedule, cl_mem *buffer);
/* Tile by tile, for the first pass. */
enum sfft_status fft_upload_factors(const struct fft_device *device,
                                    const struct fft_schedule *schedule,
                                    const struct fft_factors *factors, cl_mem *buffer);
/* `room` real parts, then as many imaginary parts. */
enum sfft_status fft_upload_planes(const struct fft_device *device,
                                   const struct fft_factors *factors, size_t room, cl_mem *buffer);
/* Real and imaginary parts in turn. */
enum sfft_status fft_upload_pairs(const struct fft_device *device,
                                  const struct fft_factors *factors, cl_mem *buffer);

/* A forward FFT of a smooth length from a source to a sink: its kernels, tables and scratch. */
#pragma once

#include "program.h"

struct fft_direct {
    const struct fft_device *device;
    struct fft_schedule schedule;
    struct fft_source source;
    struct fft_sink sink;
    struct fft_kernels kernels[FFT_MAX_PASSES]; /* the CPU shape has one for both passes */
    cl_mem twiddles, factors, chirp, scratch[2];
    size_t chunk;                 /* the most rows in one launch */
    size_t slots[FFT_MAX_PASSES]; /* the most rows that each pass has under way at once */
    size_t sharers;               /* CPU shape: work-items that share one row */
};

/* Borrows the device. `direct` starts as zeros, and is released even after a failure. */
enum sfft_status fft_direct_create(struct fft_direct *direct, const struct fft_device *device,
                                   size_t length, size_t batch, const struct fft_source *source,
                                   const struct fft_sink *sink);
void fft_direct_release(struct fft_direct *direct);

enum sfft_status fft_direct_enqueue(const struct fft_direct *direct, cl_command_queue queue,
                                    const struct fft_rows *rows);

/* How many slots add to their totals in a call of `count` rows. It never falls as `count` rises. */
size_t fft_direct_slots(const struct fft_direct *direct, size_t count);

/* For a sink of totals: merges those of the first `slots` slots into `power`, and clears them. */
enum sfft_status fft_direct_collect(const struct fft_direct *direct, cl_command_queue queue,
                                    cl_mem totals, size_t slots, cl_mem power);

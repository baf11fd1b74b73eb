/* An FFT plan with the buffers that take its rows to the device and back. One thread for each. */
#pragma once

#include <complex.h>

#include "dsp/opencl_queue.h"

struct fft_batch {
    const struct opencl_queue *queue;
    size_t length, batch;
    struct sfft_plan *plan;
    struct opencl_buffer input, output; /* `batch` rows of `length` float complex */
};

/* Compiles the kernels and runs them once, which can take seconds. The input is left all zero.
 * Borrows the channel. Call fft_batch_close after success or failure. */
bool fft_batch_open(struct fft_batch *rows, const struct opencl_queue *queue, size_t length,
                    size_t batch, bool is_inverse, struct error *err);
/* Accepts a zeroed struct. */
void fft_batch_close(struct fft_batch *rows);

/* Transforms the first `count` rows, unscaled, and waits for them. Leaves the input as it is. */
bool fft_batch_run(struct fft_batch *rows, size_t count, struct error *err);

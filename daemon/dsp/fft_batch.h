/* An FFT plan with the buffers that take a batch of rows to the device and back. It exists only
 * once it has passed the self-test. One thread for each instance. */
#pragma once

#include <complex.h>

#include "base/iq.h"
#include "dsp/opencl_queue.h"

enum fft_batch_kind {
    /* Rows of float complex in and out, unscaled, with 0 Hz in the first bin. */
    FFT_BATCH_FORWARD,
    FFT_BATCH_INVERSE,
    /* One run of samples in, under Hann windows that overlap by half. Rows of float power
     * out, 1 at full scale, by ascending frequency. */
    FFT_BATCH_SPECTROGRAM,
};

struct fft_batch {
    const struct opencl_queue *queue;
    enum fft_batch_kind kind;
    enum iq_format format; /* of the input; IQ_CF32 must be finite */
    size_t length, max_rows;
    struct sfft_plan *plan;
    struct opencl_buffer input, output;
};

/* Compiles the kernels and tests them, which can take seconds. The input is left all zero. Borrows
 * `queue`. Call fft_batch_close after success or failure. */
bool fft_batch_open(struct fft_batch *batch, const struct opencl_queue *queue,
                    enum fft_batch_kind kind, enum iq_format format, size_t length, size_t max_rows,
                    struct error *err);
/* Accepts a zeroed struct. */
void fft_batch_close(struct fft_batch *batch);

/* How many samples of the input that many rows take. */
size_t fft_batch_samples(const struct fft_batch *batch, size_t rows);
/* Transforms the first rows, and waits for them. Leaves the input as it is. */
bool fft_batch_run(struct fft_batch *batch, size_t rows, struct error *err);

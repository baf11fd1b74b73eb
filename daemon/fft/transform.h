/* A forward FFT of any length: one direct FFT, or Bluestein's convolution out of two. */
#pragma once

#include "direct.h"

struct fft_transform {
    struct fft_direct last;   /* the one that feeds the sink */
    struct fft_direct spread; /* Bluestein: from the source into `spectra` */
    cl_mem spectra;
    size_t chunk; /* the rows that `spectra` holds */
};

/* The sink's length is the transform's. Source factors must be real, and the sink has no chirp.
 * Borrows the device. `transform` starts as zeros, and is released even after a failure. */
enum sfft_status fft_transform_create(struct fft_transform *transform,
                                      const struct fft_device *device, size_t batch,
                                      const struct fft_source *source, const struct fft_sink *sink);
void fft_transform_release(struct fft_transform *transform);

enum sfft_status fft_transform_enqueue(const struct fft_transform *transform,
                                       cl_command_queue queue, const struct fft_rows *rows);

/* As fft_direct_slots. */
size_t fft_transform_slots(const struct fft_transform *transform, size_t count);

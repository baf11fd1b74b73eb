/* The device that a plan runs on: its limits, buffers and compiler. */
#pragma once

#include "tuning.h"

/* Returns from the calling function unless the status is SFFT_OK. */
#define FFT_TRY(call)                                                                              \
    do {                                                                                           \
        enum sfft_status try_status = (call);                                                      \
        if (try_status != SFFT_OK)                                                                 \
            return try_status;                                                                     \
    } while (0)

struct fft_device {
    cl_context context;
    cl_device_id id;
    cl_command_queue queue; /* for setting up, and for host arrays */
    bool cpu_shape, double_precision;
    unsigned lanes; /* numbers in a vector; 1 in the GPU shape */
    unsigned compute_units;
    size_t number_bytes;
    size_t max_group_size, local_bytes, max_allocation_bytes;
    size_t scratch_bytes; /* rows go through global memory in chunks of about this size */
    struct fft_tuning tuning;
};

struct fft_argument {
    size_t size;
    const void *value;
};

/* Close the device even after a failure. */
enum sfft_status fft_device_open(struct fft_device *device, const struct sfft_target *target,
                                 bool double_precision, const struct fft_tuning *tuning);
void fft_device_close(struct fft_device *device);

/* Allocates count * item_bytes, whose product may overflow. */
enum sfft_status fft_buffer_create(const struct fft_device *device, size_t count, size_t item_bytes,
                                   cl_mem *buffer);
enum sfft_status fft_buffer_create_zeroed(const struct fft_device *device, size_t count,
                                          size_t item_bytes, cl_mem *buffer);
enum sfft_status fft_buffer_clear(cl_command_queue queue, cl_mem buffer, size_t bytes);
/* False also for NULL. */
bool fft_buffer_holds(cl_mem buffer, size_t bytes);
/* Accepts NULL. */
void fft_buffer_release(cl_mem buffer);

/* Builds files of kernels/, and makes a kernel for each name. Both lists end with NULL. */
enum sfft_status fft_build(const struct fft_device *device, const char *const *files,
                           const char *options, const char *const *names, cl_kernel *kernels);
size_t fft_kernel_max_group_size(const struct fft_device *device, cl_kernel kernel);
/* Work-groups are `group_size` by 1. */
enum sfft_status fft_launch(cl_command_queue queue, cl_kernel kernel,
                            const struct fft_argument *arguments, size_t argument_count,
                            size_t group_size, size_t groups_across, size_t groups_down);

enum sfft_status fft_status_of(cl_int code);

static inline size_t fft_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t fft_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t fft_divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

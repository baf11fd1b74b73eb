/* The OpenCL devices of this machine. Any thread. */
#pragma once

#include "base/error.h"
#include "fft/spectrumfft.h"

struct opencl_device {
    cl_platform_id platform;
    cl_device_id id;
    cl_device_id inline_id; /* see opencl_inline; may be NULL */
    char name[256];
    char platform_name[256];
    const char *type; /* "gpu", "cpu" or "accelerator" */
    unsigned compute_units;
    uint64_t memory_bytes, max_buffer_bytes;
    bool has_double;
};

/* Tells PoCL, through the environment, what the user has not. Before there are other threads. */
void opencl_set_up_environment(void);

/* At least one device, GPUs first, which the caller frees with g_free; or NULL, and an error that
 * says how to get one. */
struct opencl_device *opencl_devices(size_t *count, struct error *err);

/* Fails where the driver is known to end the process at the device's first kernel. */
bool opencl_device_can_run(const struct opencl_device *device, struct error *err);
/* The same, and whether there is room for a kernel that is not in the cache yet. */
bool opencl_device_can_build(const struct opencl_device *device, struct error *err);

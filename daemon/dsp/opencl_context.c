#include "dsp/opencl_context.h"

#include <glib.h>

struct compute {
    struct opencl_device device;
    cl_context context;
};

struct compute *compute_open_untested(const struct opencl_device *device, struct error *err)
{
    if (!opencl_device_can_run(device, err)) {
        error_set(err, ERROR_DEVICE, "OpenCL device %s is unusable: %s", device->name, err->text);
        return NULL;
    }
    struct compute *compute = g_new0(struct compute, 1);
    compute->device = *device;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform, 0};
    cl_int status = CL_SUCCESS;
    compute->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
    if (compute_check_cl(compute, status, "create a context", err))
        return compute;
    compute_close(compute);
    return NULL;
}

void compute_close(struct compute *compute)
{
    if (!compute)
        return;
    if (compute->context)
        clReleaseContext(compute->context);
    g_free(compute);
}

const char *compute_name(const struct compute *compute)
{
    return compute->device.name;
}

const char *compute_type(const struct compute *compute)
{
    return compute->device.type;
}

struct sfft_target compute_target(const struct compute *compute)
{
    return (struct sfft_target){.context = compute->context, .device = compute->device.id};
}

const struct opencl_device *compute_device(const struct compute *compute)
{
    return &compute->device;
}

bool compute_check_cl(const struct compute *compute, cl_int status, const char *action,
                      struct error *err)
{
    if (status == CL_SUCCESS)
        return true;
    bool lacks_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                        status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
    return error_set(err, ERROR_DEVICE, "OpenCL device %s cannot %s: %serror %d",
                     compute->device.name, action, lacks_memory ? "out of memory, " : "", status);
}

bool compute_check_fft(const struct compute *compute, enum sfft_status status, const char *action,
                       struct error *err)
{
    return status == SFFT_OK || error_set(err, ERROR_DEVICE, "OpenCL device %s cannot %s: %s",
                                          compute->device.name, action, sfft_status_text(status));
}

#include "dsp/opencl_context.h"

#include <glib.h>

struct opencl_context {
    struct opencl_device device;
    cl_context context;
    struct opencl_context *inline_twin; /* may be NULL */
};

struct opencl_context *opencl_open_untested(const struct opencl_device *device, struct error *err)
{
    if (!opencl_device_can_run(device, err)) {
        error_set(err, ERROR_DEVICE, "OpenCL device %s is unusable: %s", device->name, err->text);
        return NULL;
    }
    struct opencl_context *opencl = g_new0(struct opencl_context, 1);
    opencl->device = *device;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform, 0};
    cl_int status = CL_SUCCESS;
    opencl->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
    struct opencl_device twin = *device;
    twin.id = g_steal_pointer(&twin.inline_id);
    twin.compute_units = 1;
    if (opencl_check_cl(opencl, status, "create a context", err) &&
        (!twin.id || (opencl->inline_twin = opencl_open_untested(&twin, err))))
        return opencl;
    opencl_close(opencl);
    return NULL;
}

void opencl_close(struct opencl_context *opencl)
{
    if (!opencl)
        return;
    opencl_close(opencl->inline_twin);
    if (opencl->context)
        clReleaseContext(opencl->context);
    g_free(opencl);
}

const struct opencl_context *opencl_inline(const struct opencl_context *opencl)
{
    return opencl->inline_twin ? opencl->inline_twin : opencl;
}

const char *opencl_name(const struct opencl_context *opencl)
{
    return opencl ? opencl->device.name : "no device";
}

const char *opencl_type(const struct opencl_context *opencl)
{
    return opencl ? opencl->device.type : "none";
}

struct sfft_target opencl_target(const struct opencl_context *opencl)
{
    return (struct sfft_target){.context = opencl->context, .device = opencl->device.id};
}

const struct opencl_device *opencl_context_device(const struct opencl_context *opencl)
{
    return &opencl->device;
}

bool opencl_can_build(const struct opencl_context *opencl, struct error *err)
{
    return opencl_device_can_build(&opencl->device, err) ||
           error_set(err, ERROR_DEVICE, "OpenCL cannot build a kernel: %s", err->text);
}

bool opencl_check_cl(const struct opencl_context *opencl, cl_int status, const char *action,
                     struct error *err)
{
    if (status == CL_SUCCESS)
        return true;
    bool lacks_memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                        status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
    return error_set(err, ERROR_DEVICE, "OpenCL device %s cannot %s: %serror %d",
                     opencl->device.name, action, lacks_memory ? "out of memory, " : "", status);
}

bool opencl_check_fft(const struct opencl_context *opencl, enum sfft_status status,
                      const char *action, struct error *err)
{
    if (status == SFFT_ERROR_BUILD)
        return opencl_can_build(opencl, err) &&
               error_set(err, ERROR_DEVICE, "OpenCL device %s cannot %s: %s; it says: %s",
                         opencl->device.name, action, sfft_status_text(status), sfft_build_error());
    return status == SFFT_OK || error_set(err, ERROR_DEVICE, "OpenCL device %s cannot %s: %s",
                                          opencl->device.name, action, sfft_status_text(status));
}

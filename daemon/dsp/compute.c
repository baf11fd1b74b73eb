#include "dsp/compute.h"

#include <glib.h>
#include <string.h>

#include "base/log.h"
#include "dsp/known_answer.h"

struct compute {
    struct opencl_device device;
    cl_context context;
};

static bool matches(const struct opencl_device *device, const char *choice)
{
    g_autofree char *wanted = g_strstrip(g_ascii_strdown(choice, -1));
    if (g_str_equal(wanted, "auto"))
        return true;
    if (g_str_equal(wanted, "gpu") || g_str_equal(wanted, "cpu"))
        return g_str_equal(wanted, device->type);
    g_autofree char *name = g_ascii_strdown(device->name, -1);
    return strstr(name, wanted) != NULL;
}

static void explain_no_match(const struct opencl_device *devices, size_t count, const char *choice,
                             struct error *err)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s%s (%s)", i ? ", " : "", devices[i].name, devices[i].type);
    error_set(err, ERROR_DEVICE, "opencl: no device matches \"%s\"; this machine has %s", choice,
              names->str);
}

static struct compute *open_device(const struct opencl_device *device, struct error *err)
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
    if (compute_check_cl(compute, status, "create a context", err) &&
        known_answer_test(compute, err))
        return compute;
    compute_close(compute);
    return NULL;
}

struct compute *compute_open(const char *choice, struct error *err)
{
    size_t count = 0;
    g_autofree struct opencl_device *devices = opencl_devices(&count, err);
    if (!devices)
        return NULL;

    bool has_tried = false;
    for (size_t i = 0; i < count; i++) {
        if (!matches(&devices[i], choice))
            continue;
        if (has_tried)
            log_warning("%s; trying %s instead", err->text, devices[i].name);
        has_tried = true;
        struct compute *compute = open_device(&devices[i], err);
        if (compute)
            return compute;
    }
    if (!has_tried)
        explain_no_match(devices, count, choice, err);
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

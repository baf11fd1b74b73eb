/* Stands between a program and OpenCL. The environment says what to change:
 *
 *   ODD_DRIVER_WRONG=NAME  devices with NAME in their name return one wrong number in each result
 *   ODD_DRIVER_GPU=1       every device calls itself a GPU */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    cl_int status = REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                          param_value_size_ret);
    if (status == CL_SUCCESS && param_name == CL_DEVICE_TYPE && param_value &&
        getenv("ODD_DRIVER_GPU"))
        *(cl_device_type *)param_value = CL_DEVICE_TYPE_GPU;
    return status;
}

static bool is_wrong(cl_command_queue queue)
{
    const char *wrong = getenv("ODD_DRIVER_WRONG");
    cl_device_id device = NULL;
    char name[256] = "";
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    return wrong && strstr(name, wrong);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event)
{
    bool spoils = is_wrong(command_queue) && size >= sizeof(float);
    cl_int status =
        REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read || spoils, offset, size, ptr,
                                  num_events_in_wait_list, event_wait_list, event);
    if (status == CL_SUCCESS && spoils)
        ((float *)ptr)[size / sizeof(float) / 3] += 1e-3F;
    return status;
}

#include "device.h"

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PLATFORMS 16
#define MAX_FILES 8
#define CPU_SCRATCH_BYTES ((size_t)1 << 20)
#define GPU_SCRATCH_BYTES ((size_t)1 << 29)

struct embedded_file {
    const char *name;
    const char *bytes;
    size_t size;
};
extern const struct embedded_file fft_kernel_files[];

static cl_device_id first_device(cl_device_type type)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return NULL;
    for (size_t i = 0; i < fft_min(count, MAX_PLATFORMS); i++) {
        cl_device_id id;
        if (clGetDeviceIDs(platforms[i], type, 1, &id, NULL) == CL_SUCCESS)
            return id;
    }
    return NULL;
}

static enum sfft_status attach(struct fft_device *device, const struct sfft_target *target)
{
    if (target->context && !target->device)
        return SFFT_ERROR_ARGUMENT;
    device->id = target->device ? target->device : first_device(CL_DEVICE_TYPE_GPU);
    if (!device->id)
        device->id = first_device(CL_DEVICE_TYPE_ALL);
    if (!device->id)
        return SFFT_ERROR_NO_DEVICE;

    cl_int code;
    if (target->context) {
        FFT_TRY(fft_status_of(clRetainContext(target->context)));
        device->context = target->context;
    } else {
        device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
        FFT_TRY(fft_status_of(code));
    }
    device->queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    return fft_status_of(code);
}

/* A property that the device does not know stays as it was. */
#define QUERY(device, name, variable)                                                              \
    clGetDeviceInfo((device)->id, name, sizeof(variable), &(variable), NULL)

static size_t lowered(cl_ulong limit, size_t override)
{
    size_t reachable = limit < SIZE_MAX / 2 ? (size_t)limit : SIZE_MAX / 2;
    return override ? fft_min(reachable, override) : reachable;
}

static void read_limits(struct fft_device *device)
{
    const struct fft_tuning *tuning = &device->tuning;
    size_t group_size = 1, item_sizes[8] = {1};
    cl_ulong local_bytes = 0, allocation_bytes = 0;
    cl_uint units = 1;
    QUERY(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size);
    QUERY(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes);
    QUERY(device, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
    QUERY(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, allocation_bytes);
    QUERY(device, CL_DEVICE_MAX_COMPUTE_UNITS, units);
    device->max_group_size = lowered(fft_min(group_size, item_sizes[0]), tuning->max_group_size);
    device->local_bytes = lowered(local_bytes, tuning->local_bytes);
    device->max_allocation_bytes = lowered(allocation_bytes, tuning->max_allocation_bytes);
    device->compute_units = tuning->compute_units ? tuning->compute_units : units;

    size_t scratch_bytes =
        device->cpu_shape ? CPU_SCRATCH_BYTES * device->compute_units : GPU_SCRATCH_BYTES;
    device->scratch_bytes = fft_min(tuning->scratch_bytes ? tuning->scratch_bytes : scratch_bytes,
                                    device->max_allocation_bytes / 8);
}

static void choose_shape(struct fft_device *device, const struct sfft_target *target)
{
    cl_device_type type = 0;
    cl_uint width = 4;
    QUERY(device, CL_DEVICE_TYPE, type);
    QUERY(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, width);
    device->cpu_shape = target->shape == SFFT_SHAPE_AUTO ? (type & CL_DEVICE_TYPE_CPU) != 0
                                                         : target->shape == SFFT_SHAPE_CPU;
    unsigned floats = target->lanes ? target->lanes : width >= 16 ? 16 : width >= 8 ? 8 : 4;
    device->lanes = !device->cpu_shape ? 1 : device->double_precision ? floats / 2 : floats;
}

enum sfft_status fft_device_open(struct fft_device *device, const struct sfft_target *target,
                                 bool double_precision, const struct fft_tuning *tuning)
{
    *device = (struct fft_device){
        .double_precision = double_precision,
        .number_bytes = double_precision ? sizeof(cl_double) : sizeof(cl_float),
        .tuning = *tuning,
    };
    unsigned lanes = target->lanes;
    if ((unsigned)target->shape > SFFT_SHAPE_GPU ||
        (lanes != 0 && lanes != 4 && lanes != 8 && lanes != 16))
        return SFFT_ERROR_ARGUMENT;
    FFT_TRY(attach(device, target));

    cl_device_fp_config doubles = 0;
    QUERY(device, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    if (double_precision && (!doubles || tuning->without_double))
        return SFFT_ERROR_NO_DOUBLE;
    choose_shape(device, target);
    read_limits(device);
    return SFFT_OK;
}

void fft_device_close(struct fft_device *device)
{
    if (device->queue)
        clReleaseCommandQueue(device->queue);
    if (device->context)
        clReleaseContext(device->context);
}

enum sfft_status fft_buffer_create(const struct fft_device *device, size_t count, size_t item_bytes,
                                   cl_mem *buffer)
{
    if (count > device->max_allocation_bytes / item_bytes)
        return SFFT_ERROR_TOO_LARGE;
    cl_int code;
    *buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, count * item_bytes, NULL, &code);
    return fft_status_of(code);
}

enum sfft_status fft_buffer_create_zeroed(const struct fft_device *device, size_t count,
                                          size_t item_bytes, cl_mem *buffer)
{
    FFT_TRY(fft_buffer_create(device, count, item_bytes, buffer));
    FFT_TRY(fft_buffer_clear(device->queue, *buffer, count * item_bytes));
    return fft_status_of(clFinish(device->queue));
}

enum sfft_status fft_buffer_clear(cl_command_queue queue, cl_mem buffer, size_t bytes)
{
    const cl_uint zero = 0;
    return fft_status_of(
        clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, bytes, 0, NULL, NULL));
}

bool fft_buffer_holds(cl_mem buffer, size_t bytes)
{
    size_t size = 0;
    return buffer &&
           clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL) == CL_SUCCESS &&
           size >= bytes;
}

void fft_buffer_release(cl_mem buffer)
{
    if (buffer)
        clReleaseMemObject(buffer);
}

static const char *kernel_text(const char *name)
{
    const struct embedded_file *file = fft_kernel_files;
    while (strcmp(file->name, name) != 0)
        file++;
    return file->bytes;
}

static void report_build(const struct fft_device *device, cl_program program, const char *options)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    device->tuning.on_build(options, log);
    free(log);
}

static _Thread_local char build_error[256];

const char *sfft_build_error(void)
{
    return build_error;
}

/* Keeps the log from its first error on, since warnings may come before that. */
static void keep_build_error(const struct fft_device *device, cl_program program, cl_int code)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *first = log ? strstr(log, "error") : NULL;
    if (log && log[strspn(log, " \n")])
        snprintf(build_error, sizeof build_error, "%s", first ? first : log);
    else
        snprintf(build_error, sizeof build_error, "error %d, with an empty log", code);
    free(log);
}

enum sfft_status fft_build(const struct fft_device *device, const char *const *files,
                           const char *options, const char *const *names, cl_kernel *kernels)
{
    const char *texts[MAX_FILES];
    cl_uint count = 0;
    for (; files[count]; count++) {
        assert(count < MAX_FILES);
        texts[count] = kernel_text(files[count]);
    }
    cl_int code;
    cl_program program = clCreateProgramWithSource(device->context, count, texts, NULL, &code);
    FFT_TRY(fft_status_of(code));
    code = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    /* PoCL can fail a sound build while another process puts the same one in its cache, or when an
     * ignored signal makes LLVM delete its temporary files. */
    if (code != CL_SUCCESS)
        code = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (code != CL_SUCCESS)
        keep_build_error(device, program, code);
    if (device->tuning.on_build)
        report_build(device, program, options);
    for (size_t i = 0; names[i] && code == CL_SUCCESS; i++)
        kernels[i] = clCreateKernel(program, names[i], &code);
    clReleaseProgram(program);
    return fft_status_of(code);
}

size_t fft_kernel_max_group_size(const struct fft_device *device, cl_kernel kernel)
{
    size_t size = device->max_group_size;
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof size, &size,
                             NULL);
    return fft_min(size, device->max_group_size);
}

enum sfft_status fft_launch(cl_command_queue queue, cl_kernel kernel,
                            const struct fft_argument *arguments, size_t argument_count,
                            size_t group_size, size_t groups_across, size_t groups_down)
{
    for (cl_uint i = 0; i < argument_count; i++)
        FFT_TRY(fft_status_of(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value)));
    const size_t global[2] = {group_size * groups_across, groups_down}, local[2] = {group_size, 1};
    return fft_status_of(
        clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
}

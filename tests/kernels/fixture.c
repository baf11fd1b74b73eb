#include "fixture.h"

#include <stdlib.h>

static cl_device_id find_device(cl_device_type type)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    cl_device_id device = NULL;
    for (cl_uint i = 0; i < count && i < COUNT_OF(platforms) && !device; i++)
        clGetDeviceIDs(platforms[i], type, 1, &device, NULL);
    return device;
}

int fixture_open(void **state)
{
    struct fixture *fixture = *state = allocate(1, sizeof *fixture);
    fixture->device = find_device(CL_DEVICE_TYPE_GPU);
    if (!fixture->device)
        fixture->device = find_device(CL_DEVICE_TYPE_ALL);
    assert_non_null(fixture->device);
    cl_device_type type = 0;
    clGetDeviceInfo(fixture->device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(fixture->device, CL_DEVICE_NAME, sizeof fixture->name, fixture->name, NULL);
    fixture->is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    fixture->context = clCreateContext(NULL, 1, &fixture->device, NULL, NULL, NULL);
    fixture->queue = clCreateCommandQueue(fixture->context, fixture->device, 0, NULL);
    assert_non_null(fixture->queue);
    print_message("Device: %s\n", fixture->name);
    return 0;
}

int fixture_close(void **state)
{
    struct fixture *fixture = *state;
    clReleaseCommandQueue(fixture->queue);
    clReleaseContext(fixture->context);
    free(fixture);
    return 0;
}

struct sfft_target fixture_target(const struct fixture *fixture, unsigned lanes)
{
    bool cpu_shape = lanes > 0 && !fixture->is_gpu;
    return (struct sfft_target){fixture->context, fixture->device,
                                cpu_shape ? SFFT_SHAPE_CPU : SFFT_SHAPE_GPU, lanes};
}

cl_mem fixture_upload(const struct fixture *fixture, const void *bytes, size_t size)
{
    cl_mem buffer =
        clCreateBuffer(fixture->context, CL_MEM_COPY_HOST_PTR, size, (void *)bytes, NULL);
    assert_non_null(buffer);
    return buffer;
}

void fixture_download(const struct fixture *fixture, cl_mem buffer, void *bytes, size_t size)
{
    assert_int_equal(
        clEnqueueReadBuffer(fixture->queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL),
        CL_SUCCESS);
}

void require_exhaustive(void)
{
    if (!getenv("SPECTRUMD_EXHAUSTIVE"))
        skip();
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

/* SplitMix64 */
uint64_t random_bits(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

size_t random_below(uint64_t *seed, size_t limit)
{
    return (size_t)(random_bits(seed) % limit);
}

double random_number(uint64_t *seed)
{
    return ldexp((double)(random_bits(seed) >> 11), -52) - 1;
}

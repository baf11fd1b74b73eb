#include "device.h"

const char *sfft_status_text(enum sfft_status status)
{
    switch (status) {
    case SFFT_OK:
        return "no error";
    case SFFT_ERROR_ARGUMENT:
        return "an argument is out of range or contradicts another";
    case SFFT_ERROR_NO_DEVICE:
        return "no OpenCL device is installed";
    case SFFT_ERROR_NO_DOUBLE:
        return "the OpenCL device has no double precision";
    case SFFT_ERROR_TOO_LARGE:
        return "the transform is too large for the OpenCL device";
    case SFFT_ERROR_HOST_MEMORY:
        return "out of memory";
    case SFFT_ERROR_BUILD:
        return "the OpenCL compiler refused a kernel";
    case SFFT_ERROR_OPENCL:
        return "an OpenCL call failed";
    }
    return "unknown status";
}

enum sfft_status fft_status_of(cl_int code)
{
    switch (code) {
    case CL_SUCCESS:
        return SFFT_OK;
    case CL_OUT_OF_HOST_MEMORY:
        return SFFT_ERROR_HOST_MEMORY;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
        return SFFT_ERROR_TOO_LARGE;
    case CL_BUILD_PROGRAM_FAILURE:
    case CL_COMPILER_NOT_AVAILABLE:
        return SFFT_ERROR_BUILD;
    default:
        return SFFT_ERROR_OPENCL;
    }
}

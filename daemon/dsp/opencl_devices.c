#include "dsp/opencl_devices.h"

#include <glib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    MAX_PLATFORMS = 16,
    MAX_DEVICES_PER_PLATFORM = 32,
    BUILD_BYTES = 8 << 20, /* PoCL's files for one kernel, with the temporary ones */
};

static const char pocl_platform_name[] = "Portable Computing Language";

/* Its CPU device with threads, and the one without. Versions 3 to 6 know these names. */
static const char pocl_devices[] = "pthread basic";

void opencl_set_up_environment(void)
{
    g_setenv("POCL_DEVICES", pocl_devices, false);
    /* It would otherwise step over integer divisions by zero in the whole process. */
    g_setenv("POCL_SIGFPE_HANDLER", "0", false);
}

/* Where PoCL keeps compiled kernels, by its own order of preference. */
static char *pocl_cache_path(void)
{
    const char *own = g_getenv("POCL_CACHE_DIR");
    const char *caches = g_getenv("XDG_CACHE_HOME");
    const char *home = g_getenv("HOME");
    if (own)
        return g_strdup(own);
    if (caches && *caches)
        return g_build_filename(caches, "pocl", "kcache", NULL);
    return g_build_filename(home ? home : "/tmp", home ? ".cache" : "", "pocl", "kcache", NULL);
}

static bool explain_absence(bool has_pocl, struct error *err)
{
    g_autofree char *cache = pocl_cache_path();
    if (has_pocl && access(cache, W_OK | X_OK) != 0)
        return error_set(
            err, ERROR_DEVICE,
            "PoCL offers no OpenCL device because it cannot write its kernel cache %s; "
            "set POCL_CACHE_DIR to a writable folder",
            cache);
    return error_set(err, ERROR_DEVICE,
                     "no OpenCL device found: install the package pocl-opencl-icd to use the CPU, "
                     "or your GPU's OpenCL driver");
}

bool opencl_device_can_run(const struct opencl_device *device, struct error *err)
{
    if (strcmp(device->platform_name, pocl_platform_name) != 0)
        return true;
    g_autofree char *cache = pocl_cache_path();
    struct statvfs mount;
    if (statvfs(cache, &mount) == 0 && (mount.f_flag & ST_NOEXEC))
        return error_set(
            err, ERROR_DEVICE,
            "its kernel cache %s is mounted noexec; set POCL_CACHE_DIR to another folder", cache);
    if (access(cache, W_OK | X_OK) != 0 && g_file_test(cache, G_FILE_TEST_EXISTS))
        return error_set(
            err, ERROR_DEVICE,
            "it cannot write its kernel cache %s; set POCL_CACHE_DIR to another folder", cache);
    return true;
}

bool opencl_device_can_build(const struct opencl_device *device, struct error *err)
{
    g_autofree char *cache = pocl_cache_path();
    struct statvfs mount;
    if (strcmp(device->platform_name, pocl_platform_name) == 0 && statvfs(cache, &mount) == 0 &&
        ((uint64_t)mount.f_bavail * mount.f_frsize < BUILD_BYTES ||
         (mount.f_files && mount.f_favail < 16)))
        return error_set(err, ERROR_DEVICE,
                         "the disk under its kernel cache is full; free some space, or move "
                         "POCL_CACHE_DIR from %s",
                         cache);
    return opencl_device_can_run(device, err);
}

static const char *type_name(cl_device_type type)
{
    if (type & CL_DEVICE_TYPE_GPU)
        return "gpu";
    return type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

/* A query that fails leaves its field zero. */
static void describe(struct opencl_device *device)
{
    cl_device_id id = device->id;
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_device_fp_config doubles = 0;
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device->name - 1, device->name, NULL);
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    clGetDeviceInfo(id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &device->memory_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong), &device->max_buffer_bytes,
                    NULL);
    g_strstrip(device->name);
    device->type = type_name(type);
    device->compute_units = MAX(units, 1);
    device->has_double = doubles != 0;
}

/* Returns whether the platform is PoCL. */
static bool append_platform(GArray *devices, cl_platform_id platform)
{
    struct opencl_device common = {.platform = platform};
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof common.platform_name - 1,
                      common.platform_name, NULL);

    cl_device_id ids[MAX_DEVICES_PER_PLATFORM];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, G_N_ELEMENTS(ids), ids, &count) != CL_SUCCESS)
        count = 0;
    bool is_pocl = strcmp(common.platform_name, pocl_platform_name) == 0;
    if (is_pocl && count == 2 && g_strcmp0(g_getenv("POCL_DEVICES"), pocl_devices) == 0) {
        /* One CPU, listed without threads first. */
        common.inline_id = ids[0];
        ids[0] = ids[--count];
    }
    for (size_t i = 0; i < MIN(count, G_N_ELEMENTS(ids)); i++) {
        struct opencl_device device = common;
        device.id = ids[i];
        describe(&device);
        g_array_append_val(devices, device);
    }
    return is_pocl;
}

static int gpus_first(const void *a, const void *b)
{
    const struct opencl_device *first = a, *second = b;
    return g_str_equal(second->type, "gpu") - g_str_equal(first->type, "gpu");
}

struct opencl_device *opencl_devices(size_t *count, struct error *err)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;

    GArray *devices = g_array_new(FALSE, FALSE, sizeof(struct opencl_device));
    bool has_pocl = false;
    for (size_t i = 0; i < MIN(platform_count, G_N_ELEMENTS(platforms)); i++)
        has_pocl |= append_platform(devices, platforms[i]);
    g_array_sort(devices, gpus_first);

    *count = devices->len;
    if (*count == 0)
        explain_absence(has_pocl, err);
    return (void *)g_array_free(devices, *count == 0);
}

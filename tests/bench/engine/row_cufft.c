/* cuFFT, loaded at run time so that the benchmark builds without CUDA. */
#include <dlfcn.h>
#include <glib.h>

#include "bench.h"

enum {
    CUFFT_C2C = 0x29,
    CUFFT_FORWARD = -1,
};

/* Each function returns 0 for success. Device addresses are as wide as pointers. */
struct cuda {
    int (*init)(unsigned flags);
    int (*device_name)(char *name, int bytes, int device);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*allocate)(void **address, size_t bytes);
    int (*release)(void *address);
    int (*upload)(void *to, const void *from, size_t bytes);
    int (*download)(void *to, void *from, size_t bytes);
    int (*synchronize)(void);
    int (*version)(int *version);
    int (*plan_1d)(int *plan, int size, int type, int batch);
    int (*execute)(int plan, void *input, void *output, int direction);
    int (*destroy)(int plan);

    int plan;
    void *input, *output;
};

static bool find(void *library, const char *name, void *function)
{
    void *symbol = library ? dlsym(library, name) : NULL;
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

static bool load(struct cuda *cuda)
{
    static const char *const names[] = {"libcufft.so.12", "libcufft.so.11", "libcufft.so.10"};
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *fft = NULL;
    for (size_t i = 0; !fft && i < G_N_ELEMENTS(names); i++)
        fft = dlopen(names[i], RTLD_NOW);
    return find(driver, "cuInit", &cuda->init) &&
           find(driver, "cuDeviceGetName", &cuda->device_name) &&
           find(driver, "cuDevicePrimaryCtxRetain", &cuda->retain_context) &&
           find(driver, "cuCtxSetCurrent", &cuda->set_context) &&
           find(driver, "cuMemAlloc_v2", &cuda->allocate) &&
           find(driver, "cuMemFree_v2", &cuda->release) &&
           find(driver, "cuMemcpyHtoD_v2", &cuda->upload) &&
           find(driver, "cuMemcpyDtoH_v2", &cuda->download) &&
           find(driver, "cuCtxSynchronize", &cuda->synchronize) &&
           find(fft, "cufftGetVersion", &cuda->version) &&
           find(fft, "cufftPlan1d", &cuda->plan_1d) && find(fft, "cufftExecC2C", &cuda->execute) &&
           find(fft, "cufftDestroy", &cuda->destroy);
}

static bool use_same_device(const struct cuda *cuda, const char *wanted)
{
    char name[256];
    void *context = NULL;
    if (cuda->init(0) != 0)
        return false;
    for (int device = 0; cuda->device_name(name, sizeof name, device) == 0; device++)
        if (g_str_equal(name, wanted))
            return cuda->retain_context(&context, device) == 0 && cuda->set_context(context) == 0;
    return false;
}

static bool succeeded(int status, struct error *err)
{
    return status == 0 || error_set(err, ERROR_DEVICE, "error %d", status);
}

static bool run_ffts(void *context, size_t passes, struct error *err)
{
    const struct cuda *cuda = context;
    for (size_t i = 0; i < passes; i++)
        if (!succeeded(cuda->execute(cuda->plan, cuda->input, cuda->output, CUFFT_FORWARD), err))
            return false;
    return succeeded(cuda->synchronize(), err);
}

static bool time_cufft(const struct bench *bench, struct cuda *cuda, struct benchmark_speed *speed,
                       struct error *err)
{
    const struct benchmark *benchmark = &bench->benchmark;
    if (!succeeded(
            cuda->plan_1d(&cuda->plan, (int)benchmark->fft_size, CUFFT_C2C, (int)benchmark->ffts),
            err))
        return false;
    g_autofree float *floats = benchmark_floats(benchmark);
    size_t bytes = 2 * bench_samples(bench) * sizeof(float);
    bool ok =
        succeeded(cuda->allocate(&cuda->input, bytes), err) &&
        succeeded(cuda->allocate(&cuda->output, bytes), err) &&
        succeeded(cuda->upload(cuda->input, floats, bytes), err) &&
        benchmark_time(run_ffts, cuda, bench_samples(bench), benchmark->duration_s, speed, err) &&
        succeeded(cuda->download(floats, cuda->output, bytes), err) &&
        reference_check_fft(bench->reference, floats, "cuFFT", err);
    cuda->destroy(cuda->plan);
    g_clear_pointer(&cuda->input, cuda->release);
    g_clear_pointer(&cuda->output, cuda->release);
    return ok;
}

bool row_cufft(struct bench *bench, struct error *err)
{
    struct cuda cuda = {0};
    if (!load(&cuda) || !use_same_device(&cuda, opencl_name(bench->benchmark.opencl))) {
        report_note("cuFFT is not available for this device");
        return true;
    }
    if (!bench_time_ours(bench, err))
        return false;
    struct benchmark_speed speed;
    struct error problem;
    if (!time_cufft(bench, &cuda, &speed, &problem)) {
        report_note("cuFFT: %s", problem.text);
        return true;
    }
    int version = 0;
    cuda.version(&version);
    g_autofree char *note = g_strdup_printf("cuFFT %d.%d", version / 1000, version / 100 % 10);
    report(bench,
           (struct comparison){"job/cuFFT FFT", bench->job.samples_per_s, speed.samples_per_s,
                               bench_target(bench, (double[]){1.5, 1.5, 1, 1}), note});
    report(bench, (struct comparison){"FFT/cuFFT FFT", bench->fft.samples_per_s,
                                      speed.samples_per_s, 0, note});
    return true;
}

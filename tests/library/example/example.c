/* Finds the period of a square wave twice: in host arrays, then on the program's own queue. */
#include <spectrumfft.h>
#include <stdio.h>

enum {
    LENGTH = 120,
    CYCLES = 6,
};

static const struct sfft_config power_of_real = {
    .length = LENGTH, .input = SFFT_INPUT_REAL, .output = SFFT_OUTPUT_POWER, .normalize = true};

static enum sfft_status on_host_arrays(float *wave, float *power)
{
    struct sfft_plan *plan;
    enum sfft_status status = sfft_plan_create(&power_of_real, &plan);
    if (status == SFFT_OK)
        status = sfft_execute(plan, 1, (struct sfft_arrays){.first = wave},
                              (struct sfft_arrays){.first = power});
    sfft_plan_destroy(plan);
    return status;
}

static enum sfft_status on_own_queue(float *wave, float *power)
{
    struct sfft_config config = power_of_real;
    cl_platform_id platform;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &config.target.device, NULL) != CL_SUCCESS)
        return SFFT_ERROR_NO_DEVICE;
    cl_context context = clCreateContext(NULL, 1, &config.target.device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, config.target.device, 0, NULL);
    size_t bytes = LENGTH * sizeof(float);
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, wave, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    config.target.context = context;

    struct sfft_plan *plan;
    enum sfft_status status = sfft_plan_create(&config, &plan);
    if (status == SFFT_OK)
        status = sfft_enqueue(plan, queue, 1, (struct sfft_buffers){.first = input},
                              (struct sfft_buffers){.first = output});
    if (status == SFFT_OK &&
        clEnqueueReadBuffer(queue, output, CL_TRUE, 0, bytes, power, 0, NULL, NULL) != CL_SUCCESS)
        status = SFFT_ERROR_OPENCL;

    sfft_plan_destroy(plan);
    clReleaseMemObject(output);
    clReleaseMemObject(input);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return status;
}

static bool report(const char *where, enum sfft_status status, const float *power)
{
    if (status != SFFT_OK) {
        fprintf(stderr, "%s: %s\n", where, sfft_status_text(status));
        return false;
    }
    int strongest = 0;
    for (int bin = 1; bin <= LENGTH / 2; bin++)
        if (power[bin] > power[strongest])
            strongest = bin;
    printf("%s: bin %d has power %.3f\n", where, strongest, power[strongest]);
    return true;
}

int main(void)
{
    float wave[LENGTH], first[LENGTH] = {0}, second[LENGTH] = {0};
    for (int i = 0; i < LENGTH; i++)
        wave[i] = i * 2 * CYCLES / LENGTH % 2 ? -1 : 1;
    bool ok = report("host arrays", on_host_arrays(wave, first), first) &&
              report("own queue", on_own_queue(wave, second), second);
    return ok ? 0 : 1;
}

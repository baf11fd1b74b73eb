/* The job as a user of an OpenCL FFT library does it: convert and window, FFT, reduce. */
#include <glib.h>

#include "dsp/window.h"
#include "peer.h"

extern const struct embedded_file {
    const char *name, *bytes;
    size_t size;
} peer_kernels[];

enum {
    REDUCING_ITEMS = 1 << 18, /* enough to fill a large GPU */
    LEAST_ROWS_PER_SHARE = 16,
    MERGED_AT_ONCE = 32,
};

struct job {
    const struct bench *bench;
    const struct peer *peer;
    struct peer_setup setup;
    void *plan;
    size_t pairs, shares;
    cl_mem samples, window, partials;
    cl_program program;
    cl_kernel convert, reduce, merge;
};

/* Sets the kernel's arguments from the buffers and then the numbers, and launches it. */
static cl_int launch(const struct job *job, cl_kernel kernel, size_t height, const cl_mem *buffers,
                     cl_uint buffer_count, const cl_uint *numbers, cl_uint number_count)
{
    for (cl_uint i = 0; i < buffer_count; i++)
        clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
    for (cl_uint i = 0; i < number_count; i++)
        clSetKernelArg(kernel, buffer_count + i, sizeof(cl_uint), &numbers[i]);
    size_t items[] = {job->pairs, height}, group[] = {256, 1};
    return clEnqueueNDRangeKernel(job->setup.queue, kernel, 2, NULL, items,
                                  job->pairs % group[0] == 0 ? group : NULL, 0, NULL, NULL);
}

static bool enqueue_batch(const struct job *job, cl_uint first_row, struct error *err)
{
    const struct peer_setup *setup = &job->setup;
    cl_int status = launch(job, job->convert, setup->ffts,
                           (cl_mem[]){job->samples, job->window, setup->input}, 3, &first_row, 1);
    if (!opencl_check_cl(setup->opencl, status, "convert", err) ||
        !job->peer->enqueue(job->plan, err))
        return false;
    status = launch(job, job->reduce, job->shares, (cl_mem[]){setup->output, job->partials}, 2,
                    (cl_uint[]){(cl_uint)setup->ffts, first_row}, 2);
    return opencl_check_cl(setup->opencl, status, "reduce", err);
}

static bool enqueue_pass(const struct job *job, struct error *err)
{
    for (size_t row = 0; row < job->bench->benchmark.ffts; row += job->setup.ffts)
        if (!enqueue_batch(job, (cl_uint)row, err))
            return false;
    cl_int status = CL_SUCCESS;
    for (cl_uint shares = (cl_uint)job->shares; shares > 1 && status == CL_SUCCESS;) {
        cl_uint merged = (shares + MERGED_AT_ONCE - 1) / MERGED_AT_ONCE;
        status = launch(job, job->merge, merged, &job->partials, 1, &shares, 1);
        shares = merged;
    }
    return opencl_check_cl(job->setup.opencl, status, "merge", err);
}

static bool run_job(void *context, size_t passes, struct error *err)
{
    const struct job *job = context;
    for (size_t i = 0; i < passes; i++)
        if (!enqueue_pass(job, err))
            return false;
    return opencl_check_cl(job->setup.opencl, clFinish(job->setup.queue), "run the peer", err);
}

static cl_int build_kernels(struct job *job)
{
    const char *source = peer_kernels[0].bytes;
    cl_int status = CL_SUCCESS;
    job->program = clCreateProgramWithSource(opencl_target(job->setup.opencl).context, 1, &source,
                                             &peer_kernels[0].size, &status);
    if (status == CL_SUCCESS)
        status = clBuildProgram(job->program, 0, NULL, "-cl-mad-enable", NULL, NULL);
    if (status == CL_SUCCESS)
        job->convert = clCreateKernel(job->program, "convert", &status);
    if (status == CL_SUCCESS)
        job->reduce = clCreateKernel(job->program, "reduce", &status);
    if (status == CL_SUCCESS)
        job->merge = clCreateKernel(job->program, "merge", &status);
    return status;
}

static bool prepare(struct job *job, struct error *err)
{
    struct peer_setup *setup = &job->setup;
    g_autofree double *exact = window_create(WINDOW_HANN, (uint32_t)setup->size);
    g_autofree float *window = g_new(float, setup->size);
    for (size_t i = 0; i < setup->size; i++)
        window[i] = (float)(exact[i] / 127.5);

    cl_int status = build_kernels(job);
    job->samples =
        peer_buffer(setup, 2 * bench_samples(job->bench), job->bench->benchmark.samples, &status);
    job->window = peer_buffer(setup, setup->size * sizeof(float), window, &status);
    job->partials = peer_buffer(setup, job->shares * job->pairs * sizeof(cl_float4), NULL, &status);
    setup->input = peer_buffer(setup, setup->ffts * job->pairs * sizeof(cl_float4), NULL, &status);
    setup->output = setup->input;
    if (opencl_check_cl(setup->opencl, status, "prepare the peer's job", err))
        job->plan = job->peer->create(setup, err);
    return job->plan != NULL;
}

static bool check(const struct job *job, struct error *err)
{
    size_t size = job->setup.size;
    g_autofree float *totals = g_new(float, 2 * size);
    g_autofree float *traces = g_new(float, 2 * size);
    cl_int status = clEnqueueReadBuffer(job->setup.queue, job->partials, CL_TRUE, 0,
                                        2 * size * sizeof(float), totals, 0, NULL, NULL);
    if (!opencl_check_cl(job->setup.opencl, status, "return results", err))
        return false;
    for (size_t i = 0; i < size; i++) {
        const float *sum = totals + i / 2 * 4 + i % 2;
        traces[(i + size / 2) % size] = sum[0] / (float)job->bench->benchmark.ffts;
        traces[(i + size / 2) % size + size] = sum[2];
    }
    if (job->setup.may_scramble)
        return reference_check_scrambled_job(job->bench->reference, traces, job->peer->name, err);
    return reference_check_job(job->bench->reference, traces, job->peer->name, err);
}

bool peer_time_job(const struct bench *bench, const struct peer *peer, struct peer_setup setup,
                   struct benchmark_speed *speed, struct error *err)
{
    if (setup.size % 2 != 0)
        return error_set(err, ERROR_INVALID, "the steps around the FFT need an even size");
    struct job job = {.bench = bench, .peer = peer, .setup = setup, .pairs = setup.size / 2};
    size_t filling = bench->is_gpu ? REDUCING_ITEMS / job.pairs : SIZE_MAX;
    job.shares = CLAMP(setup.ffts / LEAST_ROWS_PER_SHARE, 1, MAX(filling, 1));
    bool ok = prepare(&job, err) &&
              benchmark_time(run_job, &job, bench_samples(bench), bench->benchmark.duration_s,
                             speed, err) &&
              check(&job, err);
    g_clear_pointer(&job.plan, peer->destroy);
    g_clear_pointer(&job.convert, clReleaseKernel);
    g_clear_pointer(&job.reduce, clReleaseKernel);
    g_clear_pointer(&job.merge, clReleaseKernel);
    g_clear_pointer(&job.program, clReleaseProgram);
    g_clear_pointer(&job.samples, clReleaseMemObject);
    g_clear_pointer(&job.window, clReleaseMemObject);
    g_clear_pointer(&job.partials, clReleaseMemObject);
    g_clear_pointer(&job.setup.input, clReleaseMemObject);
    return ok;
}

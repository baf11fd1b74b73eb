/* The rows that need no peer. */
#include <glib.h>

#include "bench.h"
#include "dsp/opencl_queue.h"

enum {
    UPLOAD_BYTES = 64 << 20
};

size_t bench_samples(const struct bench *bench)
{
    return bench->benchmark.fft_size * bench->benchmark.ffts;
}

bool bench_job(const struct bench *bench, unsigned lanes, struct benchmark_speed *speed,
               struct error *err)
{
    struct benchmark benchmark = bench->benchmark;
    benchmark.lanes = lanes;
    g_autofree float *traces = g_new(float, 2 * benchmark.fft_size);
    return benchmark_job(&benchmark, speed, traces, err) &&
           reference_check_job(bench->reference, traces, "our job", err);
}

bool bench_time_ours(struct bench *bench, struct error *err)
{
    if (bench->fft.samples_per_s > 0)
        return true;
    g_autofree float *bins = g_new(float, 2 * bench_samples(bench));
    return bench_job(bench, 0, &bench->job, err) &&
           benchmark_fft(&bench->benchmark, &bench->fft, bins, err) &&
           reference_check_fft(bench->reference, bins, "our FFT", err);
}

static void report_alone(const struct bench *bench, const char *name, struct benchmark_speed speed)
{
    if (bench->is_gpu)
        report(bench, (struct comparison){.name = name, .ours = speed.samples_per_s});
    else
        report(bench, (struct comparison){
                          .name = name, .ours = speed.samples_per_cpu_s, .note = "per CPU second"});
}

bool row_ours(struct bench *bench, struct error *err)
{
    if (!bench_time_ours(bench, err))
        return false;
    report_alone(bench, "job", bench->job);
    report_alone(bench, "FFT", bench->fft);
    return true;
}

bool row_lanes(struct bench *bench, struct error *err)
{
    for (unsigned lanes = 16; lanes >= 4; lanes /= 2) {
        struct benchmark_speed speed;
        if (!bench_job(bench, lanes, &speed, err))
            return false;
        g_autofree char *name = g_strdup_printf("job at %u lanes", lanes);
        report_alone(bench, name, speed);
    }
    return true;
}

struct upload {
    struct opencl_queue queue;
    struct opencl_buffer buffer;
};

static bool run_uploads(void *context, size_t passes, struct error *err)
{
    struct upload *upload = context;
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; i < passes && status == CL_SUCCESS; i++)
        status = clEnqueueWriteBuffer(upload->queue.queue, upload->buffer.device, CL_FALSE, 0,
                                      UPLOAD_BYTES, upload->buffer.host, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = clFinish(upload->queue.queue);
    return opencl_check_cl(upload->queue.opencl, status, "upload", err);
}

static bool time_upload(const struct benchmark *benchmark, struct benchmark_speed *speed,
                        struct error *err)
{
    struct upload upload = {0};
    bool ok =
        opencl_queue_open(&upload.queue, benchmark->opencl, true, err) &&
        opencl_queue_allocate(&upload.queue, UPLOAD_BYTES, &upload.buffer, err) &&
        benchmark_time(run_uploads, &upload, UPLOAD_BYTES / 2, benchmark->duration_s, speed, err);
    opencl_queue_free(&upload.queue, &upload.buffer);
    opencl_queue_close(&upload.queue);
    return ok;
}

bool row_pipeline(struct bench *bench, struct error *err)
{
    static const struct comparison lines[] = {
        [BENCHMARK_COPIED] = {.name = "pushed/upload", .note = "one thread copies into the slots"},
        [BENCHMARK_IN_PLACE] = {.name = "two slots/upload", .target = 0.85},
        [BENCHMARK_ONE_SLOT] = {.name = "one slot/upload"},
    };
    struct benchmark_speed upload, speed;
    struct benchmark first_window = bench->benchmark;
    first_window.ffts = 1;
    struct reference *repeated = reference_create(&first_window);
    g_autofree float *traces = g_new(float, 2 * bench->benchmark.fft_size);

    bool ok = time_upload(&bench->benchmark, &upload, err);
    for (enum benchmark_input input = 0; ok && input < G_N_ELEMENTS(lines); input++) {
        struct comparison line = lines[input];
        ok = benchmark_pipeline(&bench->benchmark, input, &speed, traces, err) &&
             reference_check_job(input == BENCHMARK_COPIED ? bench->reference : repeated, traces,
                                 line.name, err);
        if (!ok)
            break;
        line.ours = speed.samples_per_s;
        line.theirs = upload.samples_per_s;
        report(bench, line);
    }
    reference_destroy(repeated);
    return ok;
}

#include "dsp/benchmark.h"

#include <glib.h>
#include <string.h>

#include "base/clock.h"
#include "base/iq_convert.h"
#include "dsp/opencl_queue.h"
#include "dsp/spectrum.h"
#include "dsp/window.h"

enum {
    ROUNDS = 5,
    MAX_PASSES = 1 << 16,
    SAMPLE_BYTES = 2,
};

bool benchmark_time(benchmark_work work, void *context, size_t samples, double duration_s,
                    struct benchmark_speed *speed, struct error *err)
{
    *speed = (struct benchmark_speed){0};
    if (!work(context, 1, err))
        return false;
    size_t passes = 1;
    for (int round = 0; round <= ROUNDS; round++) {
        double start_s = clock_monotonic_s(), start_cpu_s = clock_cpu_s();
        if (!work(context, passes, err))
            return false;
        double pass_s = (clock_monotonic_s() - start_s) / (double)passes;
        double pass_cpu_s = (clock_cpu_s() - start_cpu_s) / (double)passes;
        /* The first round only finds how many passes fill one. */
        if (round > 0 && pass_s > 0)
            speed->samples_per_s = MAX(speed->samples_per_s, (double)samples / pass_s);
        if (round > 0 && pass_cpu_s > 0)
            speed->samples_per_cpu_s = MAX(speed->samples_per_cpu_s, (double)samples / pass_cpu_s);
        passes = (size_t)CLAMP(duration_s / ROUNDS / pass_s, 1, MAX_PASSES);
    }
    return true;
}

uint8_t *benchmark_noise(size_t samples)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t *bytes = g_malloc(samples * SAMPLE_BYTES);
    for (size_t i = 0; i < samples; i++) {
        uint32_t bits = g_rand_int(random);
        bytes[2 * i] = (uint8_t)bits;
        bytes[2 * i + 1] = (uint8_t)(bits >> 8);
    }
    return bytes;
}

static size_t sample_count(const struct benchmark *benchmark)
{
    return benchmark->fft_size * benchmark->ffts;
}

float *benchmark_floats(const struct benchmark *benchmark)
{
    float *floats = g_new(float, 2 * sample_count(benchmark));
    iq_to_float(IQ_CU8, benchmark->samples, sample_count(benchmark), 1, floats);
    return floats;
}

/* ---- On the device ---- */

struct resident {
    const struct benchmark *benchmark;
    struct opencl_queue queue;
    cl_mem input, output;
    size_t output_bytes;
    struct sfft_accumulator *accumulator; /* one of these two */
    struct sfft_plan *plan;
};

static enum sfft_status enqueue_pass(const struct resident *resident)
{
    cl_command_queue queue = resident->queue.queue;
    size_t ffts = resident->benchmark->ffts;
    if (resident->plan)
        return sfft_enqueue(resident->plan, queue, ffts,
                            (struct sfft_buffers){resident->input, NULL},
                            (struct sfft_buffers){resident->output, NULL});
    enum sfft_status status = sfft_accumulator_add(resident->accumulator, queue, resident->input,
                                                   ffts, (const float[]){0, 0});
    if (status != SFFT_OK)
        return status;
    return sfft_accumulator_collect(resident->accumulator, queue, resident->output, NULL);
}

static bool run_resident(void *context, size_t passes, struct error *err)
{
    const struct resident *resident = context;
    const struct opencl_context *opencl = resident->benchmark->opencl;
    for (size_t i = 0; i < passes; i++)
        if (!opencl_check_fft(opencl, enqueue_pass(resident), "run the FFT", err))
            return false;
    return opencl_check_cl(opencl, clFinish(resident->queue.queue), "finish its work", err);
}

static bool load_resident(struct resident *resident, const void *input, size_t bytes,
                          struct error *err)
{
    const struct opencl_context *opencl = resident->benchmark->opencl;
    cl_context context = opencl_target(opencl).context;
    cl_int status = CL_SUCCESS;
    resident->input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)input, &status);
    if (status == CL_SUCCESS)
        resident->output =
            clCreateBuffer(context, CL_MEM_READ_WRITE, resident->output_bytes, NULL, &status);
    return opencl_check_cl(opencl, status, "allocate a buffer", err) &&
           opencl_queue_open(&resident->queue, opencl, true, err);
}

static bool time_resident(struct resident *resident, struct benchmark_speed *speed, void *output,
                          struct error *err)
{
    const struct benchmark *benchmark = resident->benchmark;
    if (!benchmark_time(run_resident, resident, sample_count(benchmark), benchmark->duration_s,
                        speed, err))
        return false;
    return !output ||
           opencl_check_cl(benchmark->opencl,
                           clEnqueueReadBuffer(resident->queue.queue, resident->output, CL_TRUE, 0,
                                               resident->output_bytes, output, 0, NULL, NULL),
                           "return results", err);
}

static void clear_resident(struct resident *resident)
{
    sfft_accumulator_destroy(resident->accumulator);
    sfft_plan_destroy(resident->plan);
    g_clear_pointer(&resident->input, clReleaseMemObject);
    g_clear_pointer(&resident->output, clReleaseMemObject);
    opencl_queue_close(&resident->queue);
}

static struct sfft_target target(const struct benchmark *benchmark)
{
    struct sfft_target target = opencl_target(benchmark->opencl);
    target.lanes = benchmark->lanes;
    return target;
}

bool benchmark_job(const struct benchmark *benchmark, struct benchmark_speed *speed, float *traces,
                   struct error *err)
{
    g_autofree double *window = window_create(WINDOW_HANN, (uint32_t)benchmark->fft_size);
    struct sfft_accumulator_config config = {.target = target(benchmark),
                                             .length = benchmark->fft_size,
                                             .hop = benchmark->fft_size,
                                             .batch = benchmark->ffts,
                                             .samples = SFFT_SAMPLES_CU8,
                                             .window = window};
    struct resident resident = {.benchmark = benchmark,
                                .output_bytes = 2 * benchmark->fft_size * sizeof(float)};
    enum sfft_status status = sfft_accumulator_create(&config, &resident.accumulator);
    bool ok =
        opencl_check_fft(benchmark->opencl, status, "plan the FFT", err) &&
        load_resident(&resident, benchmark->samples, sample_count(benchmark) * SAMPLE_BYTES, err) &&
        time_resident(&resident, speed, traces, err);
    clear_resident(&resident);
    for (size_t i = 0; ok && traces && i < benchmark->fft_size; i++)
        traces[i] /= (float)benchmark->ffts;
    return ok;
}

bool benchmark_fft(const struct benchmark *benchmark, struct benchmark_speed *speed, float *bins,
                   struct error *err)
{
    g_autofree float *floats = benchmark_floats(benchmark);
    size_t bytes = 2 * sample_count(benchmark) * sizeof(float);
    struct sfft_config config = {
        .target = target(benchmark), .length = benchmark->fft_size, .batch = benchmark->ffts};
    struct resident resident = {.benchmark = benchmark, .output_bytes = bytes};
    enum sfft_status status = sfft_plan_create(&config, &resident.plan);
    bool ok = opencl_check_fft(benchmark->opencl, status, "plan the FFT", err) &&
              load_resident(&resident, floats, bytes, err) &&
              time_resident(&resident, speed, bins, err);
    clear_resident(&resident);
    return ok;
}

/* ---- From host memory ---- */

struct pipeline {
    const struct benchmark *benchmark;
    enum benchmark_input input;
    struct spectrum *spectrum;
    float *traces;
};

static void keep_traces(void *context, const struct spectrum_result *result)
{
    const struct pipeline *pipeline = context;
    size_t bins = pipeline->benchmark->fft_size;
    if (!pipeline->traces)
        return;
    memcpy(pipeline->traces, result->mean, bins * sizeof(float));
    memcpy(pipeline->traces + bins, result->peak, bins * sizeof(float));
}

/* Without overlap every batch is whole windows from the start of a slot, and none is larger than
 * the first. So that much, left in both slots, serves all that follow. */
static bool fill_slots(const struct pipeline *pipeline, struct error *err)
{
    size_t window_bytes = pipeline->benchmark->fft_size * SAMPLE_BYTES, slot_bytes = 0;
    for (int slot = 0; slot < 2; slot++) {
        size_t room = 0;
        char *samples = spectrum_reserve(pipeline->spectrum, &room, err);
        if (!samples)
            return false;
        slot_bytes = MAX(slot_bytes, room * SAMPLE_BYTES);
        for (size_t at = 0; at < slot_bytes; at += window_bytes)
            memcpy(samples + at, pipeline->benchmark->samples, window_bytes);
        if (!spectrum_commit(pipeline->spectrum, room, err))
            return false;
    }
    return spectrum_flush(pipeline->spectrum, err);
}

static bool commit_in_place(const struct pipeline *pipeline, uint64_t samples, struct error *err)
{
    while (samples > 0) {
        size_t room = 0;
        if (!spectrum_reserve(pipeline->spectrum, &room, err))
            return false;
        size_t count = (size_t)MIN(room, samples);
        if (!spectrum_commit(pipeline->spectrum, count, err) ||
            (pipeline->input == BENCHMARK_ONE_SLOT && !spectrum_wait(pipeline->spectrum, err)))
            return false;
        samples -= count;
    }
    return true;
}

static bool run_pipeline(void *context, size_t passes, struct error *err)
{
    const struct pipeline *pipeline = context;
    size_t samples = sample_count(pipeline->benchmark);
    bool ok = true;
    for (size_t i = 0; ok && i < passes; i++)
        ok = pipeline->input == BENCHMARK_COPIED
                 ? spectrum_push(pipeline->spectrum, pipeline->benchmark->samples, samples, err)
                 : commit_in_place(pipeline, samples, err);
    return ok && spectrum_flush(pipeline->spectrum, err);
}

bool benchmark_pipeline(const struct benchmark *benchmark, enum benchmark_input input,
                        struct benchmark_speed *speed, float *traces, struct error *err)
{
    struct pipeline pipeline = {.benchmark = benchmark, .input = input};
    pipeline.traces = traces;
    struct spectrum_config config = {
        .analysis = {.fft_size = (uint32_t)benchmark->fft_size, .window = WINDOW_HANN},
        .format = IQ_CU8,
        .ffts_per_frame = UINT64_MAX,
        .needs_all_cores = true,
        .on_result = keep_traces,
        .context = &pipeline};
    pipeline.spectrum = spectrum_create(benchmark->opencl, &config, err);
    bool ok = pipeline.spectrum && (input == BENCHMARK_COPIED || fill_slots(&pipeline, err)) &&
              benchmark_time(run_pipeline, &pipeline, sample_count(benchmark),
                             benchmark->duration_s, speed, err);
    spectrum_destroy(pipeline.spectrum);
    return ok;
}

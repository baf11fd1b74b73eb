/* Timed runs of the engine over a block of cu8 samples, with a Hann window and no overlap. They
 * block the calling thread. */
#pragma once

#include "dsp/opencl_context.h"

struct benchmark {
    const struct opencl_context *opencl;
    size_t fft_size, ffts;
    const uint8_t *samples; /* fft_size * ffts of them */
    double duration_s;      /* of the timed part, roughly */
    unsigned lanes;         /* as in sfft_target; not for the pipeline */
};

/* The best of several rounds. */
struct benchmark_speed {
    double samples_per_s, samples_per_cpu_s;
};

/* Does the work `passes` times over, and returns when it is finished. */
typedef bool (*benchmark_work)(void *context, size_t passes, struct error *err);

/* Times any work that takes in `samples` in each pass, after warming it up. */
bool benchmark_time(benchmark_work work, void *context, size_t samples, double duration_s,
                    struct benchmark_speed *speed, struct error *err);

/* The same random bytes on every machine, two for each sample. The caller frees them with g_free.
 */
uint8_t *benchmark_noise(size_t samples);
/* The benchmark's samples as pairs of floats. The caller frees them with g_free. */
float *benchmark_floats(const struct benchmark *benchmark);

/* Conversion, window, FFT, power, mean and peak, of samples that are on the device already.
 * `traces` (may be NULL) gets fft_size means, then as many peaks, by ascending frequency. */
bool benchmark_job(const struct benchmark *benchmark, struct benchmark_speed *speed, float *traces,
                   struct error *err);

/* Complex FFTs alone, out of place, on the device. `bins` (may be NULL) gets the whole output. */
bool benchmark_fft(const struct benchmark *benchmark, struct benchmark_speed *speed, float *bins,
                   struct error *err);

enum benchmark_input {
    BENCHMARK_COPIED,   /* spectrum_push copies each sample from ordinary memory */
    BENCHMARK_IN_PLACE, /* the samples are in the slots already, as a reader would leave them */
    BENCHMARK_ONE_SLOT, /* the same, but each batch is finished before the next starts */
};

/* The job from host memory, through the pipeline. Unless copied, the samples repeat the first
 * window, and `traces` is its spectrum. */
bool benchmark_pipeline(const struct benchmark *benchmark, enum benchmark_input input,
                        struct benchmark_speed *speed, float *traces, struct error *err);

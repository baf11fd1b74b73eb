/* `spectrumd bench`: this machine's speed at each FFT size. */
#include <glib.h>

#include "app/command_options.h"
#include "app/command_output.h"
#include "base/analysis.h"
#include "base/quantity.h"
#include "cli/commands.h"
#include "dsp/benchmark.h"

/* In each pass: more than the device's caches hold. */
enum {
    CPU_SAMPLES = 1 << 24,
    GPU_SAMPLES = 1 << 26,
};

static const double default_duration_s = 0.3, longest_duration_s = 60;

static bool read_sizes(const struct command_line *line, GArray *sizes, struct error *err)
{
    const char *text = command_line_value(line, "fft-size");
    if (!text) {
        for (size_t size = FFT_SIZE_MIN; size <= FFT_SIZE_MAX; size *= 2)
            g_array_append_val(sizes, size);
        return true;
    }
    g_auto(GStrv) items = g_strsplit_set(text, ", ", -1);
    for (char **item = items; *item; item++) {
        size_t size = 0;
        if (**item == '\0')
            continue;
        if (!options_parse_count("fft-size", *item, FFT_SIZE_MIN, FFT_SIZE_MAX, &size, err))
            return false;
        g_array_append_val(sizes, size);
    }
    return sizes->len > 0 || error_set(err, ERROR_USAGE, "--fft-size names no size");
}

static bool read_duration(const struct command_line *line, double *duration_s, struct error *err)
{
    const char *text = command_line_value(line, "seconds");
    if (!text || (quantity_parse_seconds(text, duration_s, err) && *duration_s > 0 &&
                  *duration_s <= longest_duration_s))
        return true;
    return error_set(err, ERROR_USAGE, "--seconds takes a time above 0 and up to %g s, not \"%s\"",
                     longest_duration_s, text);
}

static bool print_size(const struct benchmark *benchmark, struct error *err)
{
    struct benchmark_speed pipeline, job, fft;
    if (!benchmark_pipeline(benchmark, BENCHMARK_COPIED, &pipeline, NULL, err) ||
        !benchmark_job(benchmark, &job, NULL, err) || !benchmark_fft(benchmark, &fft, NULL, err))
        return false;
    printf("%8zu %12.1f %12.1f %12.1f %12.1f\n", benchmark->fft_size, pipeline.samples_per_s / 1e6,
           pipeline.samples_per_cpu_s / 1e6, job.samples_per_s / 1e6, fft.samples_per_s / 1e6);
    return output_flush(err);
}

static bool print_table(struct benchmark benchmark, const GArray *sizes, struct error *err)
{
    const struct opencl_device *device = opencl_context_device(benchmark.opencl);
    printf("%s (%s, %u compute units)\n"
           "Millions of samples a second. A spectrum is cu8 in, window, FFT, mean and peak out.\n\n"
           "%8s %25s %25s\n%8s %12s %12s %12s %12s\n",
           device->name, device->type, device->compute_units, "", "from host memory",
           "on the device", "FFT size", "spectrum", "per CPU s", "spectrum", "FFT alone");

    uint64_t wanted = g_str_equal(device->type, "cpu") ? CPU_SAMPLES : GPU_SAMPLES;
    uint64_t fitting = device->max_buffer_bytes / (4 * sizeof(float));
    size_t samples = (size_t)CLAMP(fitting, FFT_SIZE_MAX, wanted);
    g_autofree uint8_t *noise = benchmark_noise(samples);
    benchmark.samples = noise;
    bool ok = output_flush(err);
    for (unsigned i = 0; ok && i < sizes->len; i++) {
        benchmark.fft_size = g_array_index(sizes, size_t, i);
        benchmark.ffts = samples / benchmark.fft_size;
        ok = print_size(&benchmark, err);
    }
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(size_t));
    double duration_s = default_duration_s;
    if (!read_sizes(line, sizes, err) || !read_duration(line, &duration_s, err))
        return false;
    struct opencl_context *opencl = options_open_opencl(line, err);
    bool ok = opencl && print_table((struct benchmark){.opencl = opencl, .duration_s = duration_s},
                                    sizes, err);
    opencl_close(opencl);
    return ok;
}

static const struct command_option options[] = {
    {"fft-size", "LIST", "Sizes to time, such as 2400,4096. Default: every power of two."},
    {"seconds", "S", "Time to spend on each figure. Default: 0.3."},
    {NULL, NULL, NULL},
};

const struct command bench_command = {
    .spec = {.name = "bench",
             .summary = "Measure this machine's speed at each FFT size",
             .setting_keys = (const char *const[]){"opencl", NULL},
             .options = options},
    .run = run,
};

#include "program.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

struct options {
    char text[4096];
    size_t used;
};

__attribute__((format(printf, 2, 3))) static void append(struct options *options,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = sizeof options->text - options->used;
    int written = vsnprintf(options->text + options->used, room, format, arguments);
    va_end(arguments);
    assert(written >= 0 && (size_t)written < room);
    options->used += (size_t)written;
}

static void define(struct options *options, const char *name, size_t value)
{
    append(options, " -D%s=%zu", name, value);
}

/* As a hexadecimal float without a point, which a locale could turn into a comma. */
static void define_number(struct options *options, const char *name, double value)
{
    int exponent;
    uint64_t digits = (uint64_t)ldexp(frexp(value, &exponent), 53);
    append(options, " -D%s=0x%" PRIx64 "p%d", name, digits, exponent - 53);
}

static void define_stages(struct options *options, const char *name, const struct fft_pass *pass)
{
    append(options, " -D%s=", name);
    for (unsigned i = 0; i < pass->stage_count; i++) {
        const struct fft_stage *stage = &pass->stages[i];
        append(options, "STAGE(%u,%u,%zu,%zu)", i, stage->radix, stage->span, stage->table);
    }
}

static void define_numbers(struct options *options, const struct fft_device *device,
                           const struct fft_schedule *schedule)
{
    /* Some compilers print a count of their warnings on the caller's stderr. */
    append(options, "-w %s", device->tuning.build_options ? device->tuning.build_options : "");
    define(options, "DOUBLE", device->double_precision);
    define(options, "LANES", schedule->lanes);
    define(options, "ALL_TWIDDLES", schedule->has_all_twiddles);
}

static void define_ends(struct options *options, const struct fft_source *source,
                        const struct fft_sink *sink)
{
    define(options, "SOURCE", source->kind);
    define(options, "SOURCE_LENGTH", source->length);
    define(options, "SOURCE_STRIDE", source->stride);
    define(options, "SOURCE_SWAP", source->swap);
    define(options, "FACTORS", !source->factors.at ? 0 : source->factors.is_complex ? 2 : 1);
    define(options, "SINK", sink->kind);
    define(options, "SINK_LENGTH", sink->length);
    define(options, "SINK_STRIDE", sink->stride);
    define(options, "SINK_SPLIT", sink->split);
    define(options, "SINK_SWAP", sink->swap);
    define(options, "SINK_CHIRP", sink->chirp.at != NULL);
    define_number(options, "SINK_SCALE", sink->scale);
    define(options, "SINK_REAL_INPUT", sink->real_input);
    define(options, "LEVELS", sink->levels);
}

/* All in one program, since PoCL spends 45 ms on each even when it is cached. */
static enum sfft_status build_passes(const struct fft_device *device, const char *shape_file,
                                     const struct options *options, const struct fft_sink *sink,
                                     struct fft_kernels *kernels)
{
    const bool totals = sink->kind == FFT_SINK_TOTALS;
    const char *files[] = {"complex.cl", "butterfly.cl", "source.cl",
                           "sink.cl",    shape_file,     totals ? "collect.cl" : NULL,
                           NULL};
    const char *names[] = {"run_passes", totals ? "collect" : NULL, "fold", NULL};
    cl_kernel built[3] = {0};
    enum sfft_status status = fft_build(device, files, options->text, names, built);
    *kernels = (struct fft_kernels){built[0], built[1], built[2]};
    return status;
}

enum sfft_status fft_build_cpu_passes(const struct fft_device *device,
                                      const struct fft_schedule *schedule,
                                      const struct fft_source *source, const struct fft_sink *sink,
                                      struct fft_kernels *kernels)
{
    const struct fft_pass *first = &schedule->passes[0], *second = &schedule->passes[1];
    struct options options = {0};
    define_numbers(&options, device, schedule);
    define_ends(&options, source, sink);
    define(&options, "FIRST_LENGTH", first->length);
    define(&options, "FIRST_RADIX", first->stages[0].radix);
    define(&options, "LAST_RADIX", fft_last_radix(second));
    define(&options, "FIRST_PITCH", first->pitch);
    define_stages(&options, "FIRST_STAGES", first);
    define(&options, "SECOND_LENGTH", second->length);
    define(&options, "SECOND_PITCH", second->pitch);
    define_stages(&options, "SECOND_STAGES", second);
    return build_passes(device, "cpu_passes.cl", &options, sink, kernels);
}

/* Chosen so that a looping pass stays within 128 registers. Odd radices have too many twiddles. */
static void define_registers(struct options *options, const struct fft_pass_tuning *tuning,
                             const struct fft_pass *pass, const struct fft_source *source,
                             bool loops)
{
    const bool roomy = loops && pass->stages[0].radix % 2 == 0;
    const bool packed = source->kind <= FFT_SOURCE_CS16;
    define(options, "LOOPS", loops);
    define(options, "HOLD_TWIDDLES", fft_chosen(tuning->hold_twiddles, roomy));
    define(options, "HOLD_FACTORS", fft_chosen(tuning->hold_factors, roomy && pass->length <= 512));
    define(options, "PREFETCH", fft_chosen(tuning->prefetch, loops && packed));
}

enum sfft_status fft_build_gpu_pass(const struct fft_device *device,
                                    const struct fft_schedule *schedule, unsigned number,
                                    const struct fft_source *source, const struct fft_sink *sink,
                                    bool loops, struct fft_kernels *kernels)
{
    const struct fft_pass *pass = &schedule->passes[number];
    struct options options = {0};
    define_numbers(&options, device, schedule);
    define_ends(&options, source, sink);
    define(&options, "LENGTH", schedule->length);
    define(&options, "PASS_LENGTH", pass->length);
    define(&options, "PASS_SPAN", pass->span);
    define_stages(&options, "STAGES", pass);
    define(&options, "STAGE_COUNT", pass->stage_count);
    define(&options, "FIRST_RADIX", pass->stages[0].radix);
    define(&options, "LAST_RADIX", fft_last_radix(pass));
    define(&options, "THREADS", pass->threads);
    define(&options, "POINTS", pass->points);
    define(&options, "GROUP_COLUMNS", pass->width);
    define(&options, "GROUP_ROWS", pass->group_rows);
    define(&options, "PITCH", pass->pitch);
    define_registers(&options, fft_pass_tuning(device, number), pass, source, loops);
    return build_passes(device, "gpu_pass.cl", &options, sink, kernels);
}

void fft_kernels_release(struct fft_kernels *kernels)
{
    const cl_kernel all[] = {kernels->passes, kernels->collect, kernels->fold};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i])
            clReleaseKernel(all[i]);
    *kernels = (struct fft_kernels){0};
}

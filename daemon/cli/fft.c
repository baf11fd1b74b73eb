/* `spectrumd fft`: the FFT library as a filter from stdin to stdout. */
#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "app/command_options.h"
#include "app/command_output.h"
#include "cli/commands.h"
#include "dsp/opencl_context.h"

enum {
    CHUNK_BYTES = 4 << 20,
    MAX_GROUP_BYTES = 1 << 30,
    MAX_ROW_ELEMENTS = 1 << 28,
};

/* One direction of the stream, which comes in groups of `stride` interleaved rows. */
struct side {
    size_t element_bytes, row_elements;
    char *stream; /* a chunk, as it is read or written */
    char *rows;   /* the same, row after row; `stream` itself at a stride of 1 */
};

struct filter {
    struct sfft_config config;
    size_t stride;
    size_t chunk_groups;
    struct side input, output;
    struct opencl_context *opencl;
    struct sfft_plan *plan;
};

static size_t row_bytes(const struct side *side)
{
    return side->row_elements * side->element_bytes;
}

/* Turns each group's matrix of elements, `height` by `width`, on its side. On the host, this lets
 * one call of the library take many groups. */
static void transpose(char *to, const char *from, size_t groups, size_t height, size_t width,
                      size_t element_bytes)
{
    if (to == from)
        return;
    for (size_t group = 0; group < groups; group++, to += height * width * element_bytes)
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++, from += element_bytes)
                memcpy(to + (x * height + y) * element_bytes, from, element_bytes);
}

static bool transform_groups(const struct filter *filter, size_t groups, struct error *err)
{
    const struct side *in = &filter->input, *out = &filter->output;
    size_t rows = groups * filter->stride;
    transpose(in->rows, in->stream, groups, in->row_elements, filter->stride, in->element_bytes);
    for (size_t row = 0; row < rows; row += filter->config.batch) {
        enum sfft_status status =
            sfft_execute(filter->plan, MIN(rows - row, filter->config.batch),
                         (struct sfft_arrays){.first = in->rows + row * row_bytes(in)},
                         (struct sfft_arrays){.first = out->rows + row * row_bytes(out)});
        if (!opencl_check_fft(filter->opencl, status, "run the FFT", err))
            return false;
    }
    transpose(out->stream, out->rows, groups, filter->stride, out->row_elements,
              out->element_bytes);
    return output_write(out->stream, rows * row_bytes(out), err);
}

static bool explain_cut(const struct filter *filter, size_t bytes, uint64_t groups,
                        struct error *err)
{
    return error_set(err, ERROR_INVALID,
                     "stdin ends inside %s %" PRIu64 ", after %zu of its %zu bytes (%zu %s %s "
                     "elements)",
                     filter->stride > 1 ? "group of rows" : "row", groups + 1, bytes,
                     filter->stride * row_bytes(&filter->input),
                     filter->stride * filter->input.row_elements,
                     filter->config.input == SFFT_INPUT_REAL ? "real" : "complex",
                     filter->config.double_precision ? "double" : "float");
}

/* Answers each whole group as soon as it has come, so that the writer may wait for the answer. */
static bool pump(const struct filter *filter, struct error *err)
{
    char *chunk = filter->input.stream;
    size_t group_bytes = filter->stride * row_bytes(&filter->input);
    size_t filled = 0;
    for (uint64_t done_groups = 0;;) {
        ssize_t count =
            read(STDIN_FILENO, chunk + filled, filter->chunk_groups * group_bytes - filled);
        if (count == 0)
            return filled == 0 || explain_cut(filter, filled, done_groups, err);
        if (count < 0 && errno != EINTR)
            return error_set(err, ERROR_SYSTEM, "cannot read stdin: %s", g_strerror(errno));
        filled += (size_t)MAX(count, 0);
        size_t groups = filled / group_bytes;
        if (groups == 0)
            continue;
        if (!transform_groups(filter, groups, err))
            return false;
        done_groups += groups;
        filled -= groups * group_bytes;
        memmove(chunk, chunk + groups * group_bytes, filled);
    }
}

static bool read_flags(struct filter *filter, const struct command_line *line, struct error *err)
{
    static const char *const output_names[] = {[SFFT_OUTPUT_COMPLEX] = "complex",
                                               [SFFT_OUTPUT_POWER] = "power",
                                               [SFFT_OUTPUT_POLAR] = "polar",
                                               NULL};
    struct sfft_config *config = &filter->config;
    int output = SFFT_OUTPUT_COMPLEX;
    if (!options_count(line, "length", SFFT_MAX_LENGTH, &config->length, err) ||
        !options_count(line, "input-length", MAX_ROW_ELEMENTS, &config->input_length, err) ||
        !options_count(line, "stride", MAX_ROW_ELEMENTS, &filter->stride, err) ||
        !options_choice(line, "output", output_names, &output, err))
        return false;
    if (config->length == 0)
        return error_set(err, ERROR_USAGE, "fft needs --length, the points in a transform");
    if (config->input_length == 0)
        config->input_length = config->length;
    config->inverse = command_line_switch(line, "inverse");
    config->normalize = command_line_switch(line, "normalize");
    config->double_precision = command_line_switch(line, "double");
    config->input = command_line_switch(line, "real") ? SFFT_INPUT_REAL : SFFT_INPUT_COMPLEX;
    config->output = (enum sfft_output)output;
    return true;
}

static void allocate_side(const struct filter *filter, struct side *side)
{
    size_t bytes = filter->chunk_groups * filter->stride * row_bytes(side);
    side->stream = g_malloc(bytes);
    side->rows = filter->stride > 1 ? g_malloc(bytes) : side->stream;
}

static void free_side(struct side *side)
{
    if (side->rows != side->stream)
        g_free(side->rows);
    g_free(side->stream);
}

static bool lay_out(struct filter *filter, struct error *err)
{
    struct sfft_config *config = &filter->config;
    struct side *in = &filter->input, *out = &filter->output;
    size_t number_bytes = config->double_precision ? sizeof(double) : sizeof(float);
    in->element_bytes = number_bytes * (config->input == SFFT_INPUT_REAL ? 1 : 2);
    in->row_elements = config->input_length;
    out->element_bytes = number_bytes * (config->output == SFFT_OUTPUT_POWER ? 1 : 2);
    out->row_elements = config->length;

    uint64_t widest_row_bytes = MAX((uint64_t)in->row_elements * in->element_bytes, row_bytes(out));
    if (widest_row_bytes * filter->stride > MAX_GROUP_BYTES)
        return error_set(err, ERROR_USAGE,
                         "--stride rows of --length or --input-length points must fit in %d MiB",
                         MAX_GROUP_BYTES >> 20);
    g_assert(widest_row_bytes > 0);
    config->batch = (size_t)MAX(CHUNK_BYTES / widest_row_bytes, 1);
    filter->chunk_groups = MAX(config->batch / filter->stride, 1);
    allocate_side(filter, in);
    allocate_side(filter, out);
    return true;
}

static bool make_plan(struct filter *filter, const struct command_line *line, struct error *err)
{
    filter->opencl = options_open_opencl(line, err);
    if (!filter->opencl)
        return false;
    filter->config.target = opencl_target(filter->opencl);
    return opencl_check_fft(filter->opencl, sfft_plan_create(&filter->config, &filter->plan),
                            "plan this FFT", err);
}

static bool run(const struct command_line *line, struct error *err)
{
    struct filter filter = {.stride = 1};
    bool ok = read_flags(&filter, line, err) && lay_out(&filter, err) &&
              make_plan(&filter, line, err) && pump(&filter, err);
    sfft_plan_destroy(filter.plan);
    opencl_close(filter.opencl);
    free_side(&filter.input);
    free_side(&filter.output);
    return ok;
}

static const struct command_option options[] = {
    {"length", "N", "Points in a transform, 1 to 16777216. Required."},
    {"inverse", NULL, "Use a positive exponent."},
    {"normalize", NULL, "Scale by 1/N."},
    {"real", NULL, "Read real numbers. All N bins still come out."},
    {"double", NULL, "Read, compute and write in double precision."},
    {"input-length", "M", "Elements in an input row, which is padded with zeros or cut to N."},
    {"stride", "S", "Take and give S transforms interleaved element by element."},
    {"output", "KIND", "complex (the default), power, or polar for magnitude and phase."},
    {NULL, NULL, NULL},
};

const struct command fft_command = {
    .spec = {.name = "fft",
             .summary = "Transform rows of raw little-endian floats from stdin to stdout",
             .setting_keys = (const char *const[]){"opencl", NULL},
             .options = options},
    .run = run,
};

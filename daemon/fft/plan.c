#include "transform.h"

#include <stdlib.h>

/* The input or the output of a plan, with every default filled in. */
struct side {
    size_t length, stride, distance;
    size_t arrays;        /* 2 if split */
    size_t element_bytes; /* in each array */
    cl_mem staging[2];    /* made on first use */
};

struct sfft_plan {
    struct fft_device device;
    struct fft_transform transform;
    size_t batch;
    struct side input, output;
    const struct fft_sample_format *raw; /* NULL for input in floating point */
};

static size_t or_default(size_t value, size_t fallback)
{
    return value ? value : fallback;
}

static size_t side_bytes(const struct side *side, size_t count)
{
    return ((count - 1) * side->distance + (side->length - 1) * side->stride + 1) *
           side->element_bytes;
}

/* `row_length` is as stored, and `used_length` is how much of it the transform touches. */
static enum sfft_status describe_side(struct side *side, const struct sfft_plan *plan,
                                      const struct sfft_layout *layout, size_t row_length,
                                      size_t used_length, size_t element_bytes)
{
    side->length = used_length;
    side->stride = or_default(layout->stride, 1);
    side->arrays = layout->split ? 2 : 1;
    side->element_bytes = element_bytes / side->arrays;
    const size_t room = plan->device.max_allocation_bytes / side->element_bytes;
    if (side->stride > room || used_length - 1 > (room - 1) / side->stride)
        return SFFT_ERROR_TOO_LARGE;
    side->distance =
        or_default(layout->distance, fft_min(row_length, room / side->stride + 1) * side->stride);
    if (plan->batch - 1 > (room - 1 - (used_length - 1) * side->stride) / side->distance)
        return SFFT_ERROR_TOO_LARGE;
    return SFFT_OK;
}

static size_t greatest_common_divisor(size_t a, size_t b)
{
    while (b != 0) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Whether some element of a later row lands on one of the first. */
static bool rows_collide(const struct side *side, size_t count)
{
    size_t divisor = greatest_common_divisor(side->stride, side->distance);
    return side->stride / divisor < count && side->distance / divisor < side->length;
}

static bool is_raw(const struct sfft_config *config)
{
    return config->input >= SFFT_INPUT_CU8;
}

static bool is_valid(const struct sfft_config *config)
{
    return config && config->length >= 1 && config->length <= SFFT_MAX_LENGTH &&
           (unsigned)config->input <= SFFT_INPUT_CS16 &&
           !(is_raw(config) && (config->double_precision || config->input_layout.stride > 1)) &&
           (unsigned)config->output <= SFFT_OUTPUT_POLAR &&
           !(config->input != SFFT_INPUT_COMPLEX && config->input_layout.split) &&
           !(config->output == SFFT_OUTPUT_POWER && config->output_layout.split);
}

static enum fft_source_kind source_kind(const struct sfft_config *config)
{
    if (is_raw(config))
        return (enum fft_source_kind)(FFT_SOURCE_CU8 + config->input - SFFT_INPUT_CU8);
    if (config->input == SFFT_INPUT_REAL)
        return FFT_SOURCE_REAL;
    return config->input_layout.split ? FFT_SOURCE_SPLIT : FFT_SOURCE_COMPLEX;
}

static struct fft_complex input_factor(const void *context, size_t index)
{
    const struct sfft_config *config = context;
    double full_scale = is_raw(config) ? fft_sample_formats[source_kind(config)].full_scale : 1;
    return (struct fft_complex){(config->window ? config->window[index] : 1) / full_scale, 0};
}

static enum sfft_status create_transform(struct sfft_plan *plan, const struct sfft_config *config)
{
    const bool real = config->input == SFFT_INPUT_REAL;
    const struct fft_source source = {
        .kind = source_kind(config),
        .length = plan->input.length,
        .stride = plan->input.stride,
        .distance = plan->input.distance,
        .swap = config->inverse,
        .factors = {config->window || plan->raw ? input_factor : NULL, config, plan->input.length,
                    false},
    };
    const struct fft_sink sink = {
        .kind = (enum fft_sink_kind)config->output,
        .length = config->length,
        .stride = plan->output.stride,
        .distance = plan->output.distance,
        .split = config->output_layout.split,
        .swap = config->inverse,
        .scale = config->normalize ? 1 / (double)config->length : 1,
        .real_input = real,
    };
    return fft_transform_create(&plan->transform, &plan->device, plan->batch, &source, &sink);
}

static enum sfft_status set_up(struct sfft_plan *plan, const struct sfft_config *config,
                               const struct fft_tuning *tuning)
{
    const size_t length = config->length, input_length = or_default(config->input_length, length);
    plan->batch = or_default(config->batch, 1);
    FFT_TRY(fft_device_open(&plan->device, &config->target, config->double_precision, tuning));
    const size_t number_bytes = plan->device.number_bytes;
    size_t input_bytes = config->input == SFFT_INPUT_REAL ? number_bytes : 2 * number_bytes;
    if (is_raw(config)) {
        plan->raw = &fft_sample_formats[source_kind(config)];
        input_bytes = plan->raw->bytes;
    }
    FFT_TRY(describe_side(&plan->input, plan, &config->input_layout, input_length,
                          fft_min(input_length, length), input_bytes));
    FFT_TRY(describe_side(&plan->output, plan, &config->output_layout, length, length,
                          config->output == SFFT_OUTPUT_POWER ? number_bytes : 2 * number_bytes));
    if (rows_collide(&plan->output, plan->batch))
        return SFFT_ERROR_ARGUMENT;
    return create_transform(plan, config);
}

enum sfft_status fft_plan_create_tuned(const struct sfft_config *config,
                                       const struct fft_tuning *tuning, struct sfft_plan **plan)
{
    if (!plan)
        return SFFT_ERROR_ARGUMENT;
    *plan = NULL;
    if (!is_valid(config))
        return SFFT_ERROR_ARGUMENT;
    struct sfft_plan *created = calloc(1, sizeof *created);
    if (!created)
        return SFFT_ERROR_HOST_MEMORY;
    enum sfft_status status = set_up(created, config, tuning);
    if (status == SFFT_OK)
        *plan = created;
    else
        sfft_plan_destroy(created);
    return status;
}

enum sfft_status sfft_plan_create(const struct sfft_config *config, struct sfft_plan **plan)
{
    return fft_plan_create_tuned(config, &(struct fft_tuning){0}, plan);
}

void sfft_plan_destroy(struct sfft_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < 2; i++) {
        fft_buffer_release(plan->input.staging[i]);
        fft_buffer_release(plan->output.staging[i]);
    }
    fft_transform_release(&plan->transform);
    fft_device_close(&plan->device);
    free(plan);
}

static enum sfft_status create_staging(const struct sfft_plan *plan, struct side *side)
{
    for (size_t i = 0; i < side->arrays; i++)
        if (!side->staging[i])
            FFT_TRY(fft_buffer_create(&plan->device, side_bytes(side, plan->batch), 1,
                                      &side->staging[i]));
    return SFFT_OK;
}

static struct sfft_buffers staging_of(const struct side *side)
{
    return (struct sfft_buffers){side->staging[0], side->staging[1]};
}

static bool buffers_fit(const struct side *side, struct sfft_buffers buffers, size_t count)
{
    const size_t bytes = side_bytes(side, count);
    if (!fft_buffer_holds(buffers.first, bytes))
        return false;
    return side->arrays == 1 ? !buffers.second : fft_buffer_holds(buffers.second, bytes);
}

/* A row is read whole before any of it is written, so only writing over other rows does harm. */
static bool would_overwrite_input(const struct sfft_plan *plan, struct sfft_buffers input,
                                  struct sfft_buffers output)
{
    const struct side *from = &plan->input, *to = &plan->output;
    bool shared = input.first == output.first || input.first == output.second ||
                  (input.second && (input.second == output.first || input.second == output.second));
    return shared && (from->element_bytes != to->element_bytes || from->stride != to->stride ||
                      from->distance != to->distance);
}

enum sfft_status sfft_enqueue(struct sfft_plan *plan, cl_command_queue queue, size_t count,
                              struct sfft_buffers input, struct sfft_buffers output)
{
    if (!plan || !queue || count > plan->batch)
        return SFFT_ERROR_ARGUMENT;
    if (count == 0)
        return SFFT_OK;
    if (!buffers_fit(&plan->input, input, count) || !buffers_fit(&plan->output, output, count) ||
        output.first == output.second)
        return SFFT_ERROR_ARGUMENT;
    if (would_overwrite_input(plan, input, output)) {
        FFT_TRY(create_staging(plan, &plan->input));
        for (size_t i = 0; i < plan->input.arrays; i++)
            FFT_TRY(fft_status_of(clEnqueueCopyBuffer(
                queue, i == 0 ? input.first : input.second, plan->input.staging[i], 0, 0,
                side_bytes(&plan->input, count), 0, NULL, NULL)));
        input = staging_of(&plan->input);
    }
    const float zero = plan->raw ? (float)plan->raw->zero : 0;
    const struct fft_rows rows = {
        .count = count, .input = input, .output = output, .zero = {{zero, zero}}};
    return fft_transform_enqueue(&plan->transform, queue, &rows);
}

static bool arrays_fit(const struct side *side, struct sfft_arrays arrays)
{
    return arrays.first && (arrays.second != NULL) == (side->arrays == 2);
}

static enum sfft_status upload(const struct sfft_plan *plan, const struct side *side, size_t count,
                               struct sfft_arrays arrays)
{
    for (size_t i = 0; i < side->arrays; i++)
        FFT_TRY(fft_status_of(clEnqueueWriteBuffer(
            plan->device.queue, side->staging[i], CL_TRUE, 0, side_bytes(side, count),
            i == 0 ? arrays.first : arrays.second, 0, NULL, NULL)));
    return SFFT_OK;
}

enum sfft_status sfft_execute(struct sfft_plan *plan, size_t count, struct sfft_arrays input,
                              struct sfft_arrays output)
{
    if (!plan || count > plan->batch || !arrays_fit(&plan->input, input) ||
        !arrays_fit(&plan->output, output) || output.first == output.second)
        return SFFT_ERROR_ARGUMENT;
    if (count == 0)
        return SFFT_OK;
    struct side *from = &plan->input, *to = &plan->output;
    const size_t output_bytes = side_bytes(to, count);
    FFT_TRY(create_staging(plan, from));
    FFT_TRY(create_staging(plan, to));
    FFT_TRY(upload(plan, from, count, input));
    /* Gaps between the results go to the device and back unchanged. */
    if (output_bytes != count * to->length * to->element_bytes)
        FFT_TRY(upload(plan, to, count, output));
    FFT_TRY(sfft_enqueue(plan, plan->device.queue, count, staging_of(from), staging_of(to)));
    for (size_t i = 0; i < to->arrays; i++)
        FFT_TRY(fft_status_of(
            clEnqueueReadBuffer(plan->device.queue, to->staging[i], CL_TRUE, 0, output_bytes,
                                i == 0 ? output.first : output.second, 0, NULL, NULL)));
    return SFFT_OK;
}

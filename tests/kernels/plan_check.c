#include "plan_check.h"

#include <stdlib.h>

#include "schedule.h"

/* Every byte outside the elements. As a number it is NaN, which spoils any result that reads it. */
#define GAP_BYTE 0xff
#define GUARD_BYTES 256
/* Longer batches take one route, to save time. */
#define MOST_POINTS_FOR_ALL_ROUTES 100000

struct side {
    struct sfft_layout layout;
    size_t length, numbers, number_bytes;
};

static struct sfft_layout with_defaults(struct sfft_layout layout, size_t length)
{
    layout.stride = layout.stride ? layout.stride : 1;
    layout.distance = layout.distance ? layout.distance : length * layout.stride;
    return layout;
}

struct plan_under_test plan_open(const struct fixture *fixture, const struct plan_case *test)
{
    struct plan_under_test subject = {.fixture = fixture, .config = test->config};
    struct sfft_config *config = &subject.config;
    const size_t input_length = config->input_length ? config->input_length : config->length;
    config->target = fixture_target(fixture, test->lanes);
    if (test->windowed) {
        uint64_t seed = config->length;
        size_t count = fft_min(input_length, config->length);
        config->window = subject.window = allocate(count, sizeof(double));
        for (size_t i = 0; i < count; i++)
            subject.window[i] = 1 + random_number(&seed) / 2;
    }
    assert_ok(fft_plan_create_tuned(config, &test->tuning, &subject.plan));

    config->input_length = input_length;
    config->input_layout = with_defaults(config->input_layout, input_length);
    config->output_layout = with_defaults(config->output_layout, config->length);
    subject.tolerance =
        (config->double_precision ? 1e-14 : 1e-6) * (fft_is_smooth(config->length) ? 1 : 3);
    return subject;
}

void plan_close(struct plan_under_test *subject)
{
    sfft_plan_destroy(subject->plan);
    free(subject->window);
}

double complex *plan_random_input(const struct plan_under_test *subject, uint64_t seed)
{
    const struct sfft_config *config = &subject->config;
    const size_t count = config->batch * config->input_length;
    double complex *rows = allocate(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        double re = random_number(&seed);
        double im = config->input == SFFT_INPUT_REAL ? 0 : random_number(&seed);
        rows[i] = config->double_precision ? re + im * I : (float)re + (float)im * I;
    }
    return rows;
}

static size_t side_bytes(const struct side *side, size_t count)
{
    size_t last = (count - 1) * side->layout.distance + (side->length - 1) * side->layout.stride;
    return (last + 1) * side->number_bytes * (side->layout.split ? 1 : side->numbers);
}

/* Where part 0 or 1 of an element is, the elements being counted over all rows. */
static void *number_at(const struct side *side, char *const arrays[2], size_t element, size_t part)
{
    size_t at = element / side->length * side->layout.distance +
                element % side->length * side->layout.stride;
    return side->layout.split ? arrays[part] + at * side->number_bytes
                              : arrays[0] + (at * side->numbers + part) * side->number_bytes;
}

static void scatter(const struct side *side, size_t count, const double complex *rows,
                    char *const arrays[2])
{
    for (size_t i = 0; i < count * side->length; i++) {
        for (size_t part = 0; part < side->numbers; part++) {
            double value = part ? cimag(rows[i]) : creal(rows[i]);
            if (side->number_bytes == sizeof(double))
                *(double *)number_at(side, arrays, i, part) = value;
            else
                *(float *)number_at(side, arrays, i, part) = (float)value;
        }
    }
}

static double complex *gather(const struct side *side, size_t count, char *const arrays[2])
{
    double complex *rows = allocate(count * side->length, sizeof *rows);
    for (size_t i = 0; i < count * side->length; i++) {
        for (size_t part = 0; part < side->numbers; part++) {
            const void *number = number_at(side, arrays, i, part);
            ((double *)&rows[i])[part] = side->number_bytes == sizeof(double)
                                             ? *(const double *)number
                                             : *(const float *)number;
        }
    }
    return rows;
}

/* Arrays 0 and 1 are the input, and the output starts at `out`. */
static void run_on_device(const struct plan_under_test *subject, size_t count, char *arrays[4],
                          size_t out, size_t bytes)
{
    const struct fixture *fixture = subject->fixture;
    cl_mem buffers[4] = {0};
    for (size_t i = 0; i < out + 2; i++)
        buffers[i] = fixture_upload(fixture, arrays[i], bytes);
    struct sfft_buffers input = {buffers[0],
                                 subject->config.input_layout.split ? buffers[1] : NULL};
    struct sfft_buffers output = {buffers[out],
                                  subject->config.output_layout.split ? buffers[out + 1] : NULL};
    assert_ok(sfft_enqueue(subject->plan, fixture->queue, count, input, output));
    for (size_t i = 0; i < out + 2; i++) {
        fixture_download(fixture, buffers[i], arrays[i], bytes);
        clReleaseMemObject(buffers[i]);
    }
}

static void run_on_host(const struct plan_under_test *subject, size_t count, char *arrays[4],
                        size_t out)
{
    struct sfft_arrays input = {arrays[0], subject->config.input_layout.split ? arrays[1] : NULL};
    struct sfft_arrays output = {arrays[out],
                                 subject->config.output_layout.split ? arrays[out + 1] : NULL};
    assert_ok(sfft_execute(subject->plan, count, input, output));
}

double complex *plan_run(const struct plan_under_test *subject, enum route route, size_t count,
                         const double complex *input)
{
    const struct sfft_config *config = &subject->config;
    const size_t number_bytes = config->double_precision ? sizeof(double) : sizeof(float);
    const struct side from = {config->input_layout, config->input_length,
                              config->input == SFFT_INPUT_REAL ? 1 : 2, number_bytes};
    const struct side to = {config->output_layout, config->length,
                            config->output == SFFT_OUTPUT_POWER ? 1 : 2, number_bytes};
    const size_t bytes = fft_max(side_bytes(&from, count), side_bytes(&to, count)) + GUARD_BYTES;
    const size_t out = route == ROUTE_HOST || route == ROUTE_DEVICE ? 2 : 0;

    char *memory = allocate(out + 2, bytes), *expected = allocate(out + 2, bytes);
    char *arrays[4], *expected_arrays[4];
    for (size_t i = 0; i < out + 2; i++) {
        arrays[i] = memory + i * bytes;
        expected_arrays[i] = expected + i * bytes;
    }
    memset(memory, GAP_BYTE, (out + 2) * bytes);
    scatter(&from, count, input, arrays);
    memcpy(expected, memory, (out + 2) * bytes);
    if (route == ROUTE_HOST || route == ROUTE_HOST_IN_PLACE)
        run_on_host(subject, count, arrays, out);
    else
        run_on_device(subject, count, arrays, out, bytes);

    double complex *output = gather(&to, count, arrays + out);
    scatter(&to, count, output, expected_arrays + out);
    if (memcmp(memory, expected, (out + 2) * bytes) != 0)
        fail_msg("length %zu, route %d: wrote outside the output", config->length, route);
    free(memory);
    free(expected);
    return output;
}

double complex *plan_frame(const struct plan_under_test *subject, const double complex *input)
{
    const struct sfft_config *config = &subject->config;
    double complex *rows = allocate(config->batch * config->length, sizeof *rows);
    for (size_t row = 0; row < config->batch; row++)
        for (size_t i = 0; i < fft_min(config->length, config->input_length); i++)
            rows[row * config->length + i] =
                input[row * config->input_length + i] * (subject->window ? subject->window[i] : 1);
    return rows;
}

static double complex *expected_output(const struct plan_under_test *subject,
                                       const double complex *input)
{
    const struct sfft_config *config = &subject->config;
    const size_t length = config->length;
    double complex *rows = plan_frame(subject, input);
    reference_fft(rows, length, config->batch, config->inverse, config->double_precision);
    for (size_t i = 0; i < config->batch * length; i++) {
        rows[i] /= config->normalize ? (double)length : 1;
        if (config->output == SFFT_OUTPUT_POWER)
            rows[i] *= conj(rows[i]);
    }
    return rows;
}

static void from_polar(double complex *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_true(creal(rows[i]) >= 0 && cimag(rows[i]) > -M_PI && cimag(rows[i]) <= (float)M_PI);
        rows[i] = creal(rows[i]) * cexp(I * cimag(rows[i]));
    }
}

double plan_compare(const struct plan_under_test *subject)
{
    const struct sfft_config *config = &subject->config;
    double complex *input = plan_random_input(subject, config->length);
    double complex *expected = expected_output(subject, input);
    const bool is_long = config->batch * config->length > MOST_POINTS_FOR_ALL_ROUTES;
    double worst = 0;
    for (enum route route = is_long ? ROUTE_DEVICE_IN_PLACE : 0; route < ROUTE_COUNT; route++) {
        size_t count = route == ROUTE_DEVICE ? fft_divide_up(config->batch, 2) : config->batch;
        double complex *output = plan_run(subject, route, count, input);
        if (config->output == SFFT_OUTPUT_POLAR)
            from_polar(output, count * config->length);
        /* Squaring doubles a relative error. */
        double error = relative_error(output, expected, count * config->length) /
                       (config->output == SFFT_OUTPUT_POWER ? 2 : 1);
        if (!(error <= subject->tolerance))
            fail_msg("length %zu, shape %d, %u lanes, route %d: relative error %.3g",
                     config->length, config->target.shape, config->target.lanes, route, error);
        worst = fmax(worst, error);
        free(output);
    }
    free(input);
    free(expected);
    return worst;
}

double check_plan(const struct fixture *fixture, const struct plan_case *test)
{
    struct plan_under_test subject = plan_open(fixture, test);
    double error = plan_compare(&subject);
    plan_close(&subject);
    return error;
}

static bool one_in(uint64_t *seed, size_t odds)
{
    return random_below(seed, odds) == 0;
}

/* Evenly spread over the octaves. Most are smooth, as Bluestein compiles three programs. */
static size_t random_length(uint64_t *seed, size_t longest)
{
    size_t length = (size_t)pow((double)longest, (random_number(seed) + 1) / 2);
    if (one_in(seed, 4))
        return length;
    if (one_in(seed, 4))
        return (size_t)1 << ilogb((double)length);
    while (!fft_is_smooth(length))
        length--;
    return length;
}

/* Packed, with gaps, or with the rows interleaved. */
static struct sfft_layout random_layout(uint64_t *seed, size_t length, size_t batch, bool may_split)
{
    struct sfft_layout layout = {.split = may_split && one_in(seed, 3)};
    if (one_in(seed, 5)) {
        layout.stride = batch + random_below(seed, 2);
        layout.distance = 1;
    } else if (one_in(seed, 2)) {
        layout.stride = 1 + random_below(seed, 3);
        layout.distance = length * layout.stride + random_below(seed, 5);
    }
    return layout;
}

struct plan_case random_plan_case(uint64_t seed, size_t longest)
{
    static const unsigned lanes[] = {0, 0, 0, 16, 8, 4};
    struct plan_case test = {.lanes = lanes[seed % COUNT_OF(lanes)]};
    struct sfft_config *config = &test.config;
    config->length = random_length(&seed, longest);
    config->input_length =
        one_in(&seed, 3) ? 1 + random_below(&seed, 2 * config->length) : config->length;
    config->batch = 1 + random_below(&seed, 5);
    config->inverse = one_in(&seed, 2);
    config->normalize = one_in(&seed, 2);
    config->double_precision = one_in(&seed, 3);
    config->input = one_in(&seed, 4) ? SFFT_INPUT_REAL : SFFT_INPUT_COMPLEX;
    config->output = one_in(&seed, 2) ? SFFT_OUTPUT_COMPLEX : random_below(&seed, 3);
    config->input_layout = random_layout(&seed, config->input_length, config->batch,
                                         config->input == SFFT_INPUT_COMPLEX);
    config->output_layout =
        random_layout(&seed, config->length, config->batch, config->output != SFFT_OUTPUT_POWER);
    test.windowed = one_in(&seed, 3);
    return test;
}

#include <stdlib.h>

#include "plan_check.h"

static double check_length(void **state, unsigned lanes, size_t length, bool double_precision)
{
    const struct plan_case test = {.config = {.length = length,
                                              .batch = 1 + 20000 / (length + 100),
                                              .double_precision = double_precision},
                                   .lanes = lanes};
    return check_plan(*state, &test);
}

static void check_both_shapes(void **state, size_t length, bool double_precision)
{
    check_length(state, 16, length, double_precision);
    check_length(state, 0, length, double_precision);
}

static void one_point_is_copied(void **state)
{
    check_both_shapes(state, 1, false);
}

static void every_radix_is_accurate_in_double(void **state)
{
    check_both_shapes(state, 7 * 5 * 3 * 16, true);
}

static void long_rows_are_accurate(void **state)
{
    check_both_shapes(state, 1 << 20, false);
}

static void prime_lengths_are_accurate(void **state)
{
    check_length(state, 16, 1009, false);
    check_length(state, 0, 61, true);
}

static void input_rows_may_overlap(void **state)
{
    const struct plan_case test = {.config = {.length = 4, .batch = 3, .input_layout.distance = 1},
                                   .lanes = 4};
    struct plan_under_test subject = plan_open(*state, &test);
    const double complex rows[] = {1, 2, 3, 4, 2, 3, 4, 5, 3, 4, 5, 6};
    for (enum route route = 0; route < ROUTE_COUNT; route++) {
        double complex *output = plan_run(&subject, route, 3, rows);
        for (size_t row = 0; row < 3; row++)
            assert_near(creal(output[4 * row]), 10 + 4.0 * (double)row, 0);
        free(output);
    }
    plan_close(&subject);
}

static void check_raw_input(void **state, unsigned lanes, enum sfft_input input, double zero,
                            double full_scale)
{
    enum {
        LENGTH = 64,
        HOP = 32,
        NUMBERS = 2 * (LENGTH + HOP),
    };
    const struct sfft_config config = {fixture_target(*state, lanes), LENGTH, .batch = 2,
                                       .input = input, .input_layout.distance = HOP};
    uint8_t bytes[NUMBERS];
    int16_t shorts[NUMBERS];
    double numbers[NUMBERS];
    uint64_t seed = 1;
    for (size_t i = 0; i < NUMBERS; i++) {
        bytes[i] = (uint8_t)(shorts[i] = (int16_t)random_bits(&seed));
        int stored = input == SFFT_INPUT_CS16  ? shorts[i]
                     : input == SFFT_INPUT_CS8 ? (int8_t)bytes[i]
                                               : bytes[i];
        numbers[i] = (stored - zero) / full_scale;
    }
    struct sfft_plan *plan;
    float complex bins[2 * LENGTH];
    assert_ok(sfft_plan_create(&config, &plan));
    assert_ok(sfft_execute(
        plan, 2, (struct sfft_arrays){input == SFFT_INPUT_CS16 ? (void *)shorts : bytes, NULL},
        (struct sfft_arrays){bins, NULL}));
    sfft_plan_destroy(plan);
    for (size_t k = 0; k < COUNT_OF(bins); k++) {
        const double *row = numbers + k / LENGTH * 2 * HOP;
        double complex right = 0;
        for (size_t n = 0; n < LENGTH; n++)
            right +=
                (row[2 * n] + I * row[2 * n + 1]) * cexp(-2 * M_PI * I * (double)(k * n) / LENGTH);
        assert_near(cabs(bins[k] - right), 0, 1e-5);
    }
}

static void raw_samples_are_converted(void **state)
{
    check_raw_input(state, 0, SFFT_INPUT_CU8, 127.5, 127.5);
    check_raw_input(state, 8, SFFT_INPUT_CS8, 0, 128);
    check_raw_input(state, 4, SFFT_INPUT_CS16, 0, 32768);
}

static void phase_is_right_at_zero_and_on_the_negative_axis(void **state)
{
    const double complex rows[] = {-1, 0, 0, 0, -0.0, -0.0, -0.0, -0.0, 0, 0, 2, 0};
    const double magnitudes[] = {1, 1, 1, 1, 0, 0, 0, 0, 2, 2, 2, 2};
    const double half_turns[] = {1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 0, 1};
    struct plan_case test = {.config = {.length = 4, .batch = 3, .output = SFFT_OUTPUT_POLAR}};
    for (test.lanes = 0; test.lanes <= 4; test.lanes += 4) {
        test.config.inverse = test.lanes == 0;
        struct plan_under_test subject = plan_open(*state, &test);
        double complex *output = plan_run(&subject, ROUTE_HOST, 3, rows);
        for (size_t i = 0; i < COUNT_OF(rows); i++) {
            assert_near(creal(output[i]), magnitudes[i], 1e-6);
            assert_near(cimag(output[i]), half_turns[i] * M_PI, 1e-6);
        }
        free(output);
        plan_close(&subject);
    }
}

/* Bluestein leaves rounding noise of either sign in their imaginary parts. */
static void the_real_bins_of_real_input_have_a_phase_of_0_or_pi(void **state)
{
    const struct plan_case test = {.config = {.length = 22,
                                              .batch = 50,
                                              .input = SFFT_INPUT_REAL,
                                              .output = SFFT_OUTPUT_POLAR},
                                   .lanes = 8};
    struct plan_under_test subject = plan_open(*state, &test);
    double complex *input = plan_random_input(&subject, 1);
    double complex *output = plan_run(&subject, ROUTE_HOST, 50, input);
    for (size_t i = 0; i < 22 * 50; i += 11)
        assert_near(cimag(output[i]), fabs(cimag(output[i])) > 1 ? M_PI : 0, 1e-6);
    free(input);
    free(output);
    plan_close(&subject);
}

static void bad_configurations_are_refused(void **state)
{
    (void)state;
    const struct sfft_config bad[] = {
        {.length = 0},
        {.length = SFFT_MAX_LENGTH + 1},
        {.length = 8, .input = 5},
        {.length = 8, .input = SFFT_INPUT_CU8, .input_layout.stride = 2},
        {.length = 8, .output = 3},
        {.length = 8, .input = SFFT_INPUT_REAL, .input_layout.split = true},
        {.length = 8, .output = SFFT_OUTPUT_POWER, .output_layout.split = true},
        {.length = 8, .batch = 2, .output_layout.distance = 7},
        {.length = 8, .batch = 3, .output_layout = {.stride = 2, .distance = 1}},
        {.length = 8, .target.lanes = 5},
        {.length = 8, .target.shape = 3},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct sfft_plan *plan = (void *)bad;
        assert_int_equal(sfft_plan_create(&bad[i], &plan), SFFT_ERROR_ARGUMENT);
        assert_null(plan);
    }
}

static void calls_that_would_overrun_are_refused(void **state)
{
    const struct fixture *fixture = *state;
    const struct sfft_config config = {
        .target = fixture_target(fixture, 0), .length = 1, .batch = 2};
    struct sfft_plan *plan;
    assert_ok(sfft_plan_create(&config, &plan));
    float numbers[6] = {0};
    const struct sfft_arrays whole = {numbers, NULL}, split = {numbers, numbers + 3};
    assert_int_equal(sfft_execute(plan, 3, whole, whole), SFFT_ERROR_ARGUMENT);
    assert_int_equal(sfft_execute(plan, 1, split, whole), SFFT_ERROR_ARGUMENT);
    assert_int_equal(sfft_execute(plan, 1, whole, (struct sfft_arrays){0}), SFFT_ERROR_ARGUMENT);
    const struct sfft_buffers one_row = {fixture_upload(fixture, numbers, 2 * sizeof(float)), NULL};
    assert_int_equal(sfft_enqueue(plan, fixture->queue, 2, one_row, one_row), SFFT_ERROR_ARGUMENT);
    assert_ok(sfft_enqueue(plan, fixture->queue, 0, one_row, one_row));
    clReleaseMemObject(one_row.first);
    sfft_plan_destroy(plan);
}

static void sweep(void **state, const size_t *lengths, size_t count)
{
    const unsigned most_lanes = ((struct fixture *)*state)->is_gpu ? 0 : 16;
    for (unsigned lanes = 0; lanes <= most_lanes; lanes += 16) {
        for (int wide = 0; wide < 2; wide++) {
            double worst = 0;
            for (size_t i = 0; i < count; i++)
                worst = fmax(worst, check_length(state, lanes, lengths[i], wide));
            print_message("%s shape, %s: the worst error is %.2g\n", lanes ? "CPU" : "GPU",
                          wide ? "double" : "single", worst);
        }
    }
}

static void every_power_of_two_is_accurate(void **state)
{
    require_exhaustive();
    size_t lengths[25];
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        lengths[i] = (size_t)1 << i;
    sweep(state, lengths, COUNT_OF(lengths));
}

static void smooth_lengths_are_accurate(void **state)
{
    require_exhaustive();
    /* The last three are the highest powers of 7, 5 and 3. */
    static const size_t lengths[] = {3,    5,    6,     7,       49,      1000,    2400,
                                     3969, 4116, 44100, 1000000, 5764801, 9765625, 14348907};
    sweep(state, lengths, COUNT_OF(lengths));
}

static void bluestein_lengths_are_accurate(void **state)
{
    require_exhaustive();
    static const size_t lengths[] = {11, 127, 2047, 2049, 65537, 1000003, SFFT_MAX_LENGTH - 1};
    sweep(state, lengths, COUNT_OF(lengths));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_point_is_copied),
        cmocka_unit_test(every_radix_is_accurate_in_double),
        cmocka_unit_test(long_rows_are_accurate),
        cmocka_unit_test(prime_lengths_are_accurate),
        cmocka_unit_test(input_rows_may_overlap),
        cmocka_unit_test(raw_samples_are_converted),
        cmocka_unit_test(phase_is_right_at_zero_and_on_the_negative_axis),
        cmocka_unit_test(the_real_bins_of_real_input_have_a_phase_of_0_or_pi),
        cmocka_unit_test(bad_configurations_are_refused),
        cmocka_unit_test(calls_that_would_overrun_are_refused),
        cmocka_unit_test(every_power_of_two_is_accurate),
        cmocka_unit_test(smooth_lengths_are_accurate),
        cmocka_unit_test(bluestein_lengths_are_accurate),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}

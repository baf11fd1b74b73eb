#include <float.h>
#include <stdlib.h>

#include "accumulator_check.h"

static const struct sfft_histogram histogram = {.levels = 40, .bottom_db = -80, .step_db = 1.5F};
static const unsigned every_shape[] = {0, 16, 8, 4};

static void check_job(void **state, unsigned lanes, size_t length, size_t hop, size_t batch,
                      enum sfft_samples samples)
{
    const struct accumulator_case test = {
        .config = {.length = length, .hop = hop, .batch = batch, .samples = samples},
        .lanes = lanes};
    check_accumulator(*state, &test);
}

static void the_default_job_is_right_in_every_shape(void **state)
{
    for (size_t i = 0; i < COUNT_OF(every_shape); i++)
        check_job(state, every_shape[i], 4096, 2048, 131, SFFT_SAMPLES_CU8);
}

static void short_rows_are_right_at_odd_hops(void **state)
{
    check_job(state, 16, 64, 1, 9000, SFFT_SAMPLES_CS8);
    check_job(state, 0, 64, 7, 1001, SFFT_SAMPLES_CS8);
}

static void long_rows_are_right(void **state)
{
    check_job(state, 16, 1 << 19, 333333, 2, SFFT_SAMPLES_CS16);
    check_job(state, 0, 1 << 16, 1 << 16, 3, SFFT_SAMPLES_CS16);
}

static void prime_lengths_are_right(void **state)
{
    check_job(state, 16, 1009, 500, 150, SFFT_SAMPLES_CU8);
}

static void every_fft_counts_in_the_histogram(void **state)
{
    struct accumulator_case test = {
        .config = {
            .length = 2400, .hop = 601, .batch = 20, .swap_iq = true, .histogram = histogram}};
    for (test.lanes = 0; test.lanes <= 16; test.lanes += 16)
        check_accumulator(*state, &test);
}

static void add_hostile_samples(struct accumulator_under_test *subject, float value, float dc)
{
    const size_t length = subject->config.length, batch = subject->config.batch;
    float *samples = allocate(2 * length * batch, sizeof *samples);
    for (size_t i = 0; i < 2 * length * batch; i++)
        samples[i] = value;
    accumulator_add(subject, samples, batch, (const float[]){dc, dc});
    accumulator_collect(subject);
    free(samples);
}

static void check_hostile_input(struct accumulator_under_test *subject)
{
    const size_t length = subject->config.length;
    const float not_numbers[] = {NAN, INFINITY, -INFINITY}, huge[] = {1e38F, -FLT_MAX, 1e20F};
    for (size_t i = 0; i < COUNT_OF(not_numbers); i++) {
        add_hostile_samples(subject, not_numbers[i], not_numbers[i]);
        for (size_t bin = 0; bin < 2 * length; bin++)
            assert_near(subject->power[bin], 0, 0);

        add_hostile_samples(subject, huge[i], -huge[i]);
        for (size_t bin = 0; bin < 2 * length; bin++)
            assert_true(subject->power[bin] < FLT_MAX);
        assert_true(subject->power[length / 2] > 1e20);
    }
    accumulator_compare(subject);
}

static void hostile_floats_give_finite_results_and_do_not_stick(void **state)
{
    struct accumulator_case test = {
        .config = {.length = 256, .hop = 256, .batch = 9, .samples = SFFT_SAMPLES_CF32}};
    for (test.lanes = 0; test.lanes <= 16; test.lanes += 16) {
        struct accumulator_under_test subject = accumulator_open(*state, &test);
        check_hostile_input(&subject);
        accumulator_close(&subject);
    }
}

static void bad_configurations_are_refused(void **state)
{
    const double window[2] = {1, 1}, spoilt_window[2] = {1, NAN};
    const struct sfft_accumulator_config good = {
        .target = fixture_target(*state, 0), .length = 2, .hop = 1, .batch = 1, .window = window};
    struct sfft_accumulator_config bad[] = {good, good, good, good, good, good, good, good, good};
    bad[0].length = 0;
    bad[1].hop = 0;
    bad[2].hop = 3;
    bad[3].batch = 0;
    bad[4].samples = 4;
    bad[5].window = NULL;
    bad[6].window = spoilt_window;
    bad[7].histogram.levels = 8;
    bad[8].target.context = NULL;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct sfft_accumulator *accumulator = (void *)bad;
        assert_int_equal(sfft_accumulator_create(&bad[i], &accumulator), SFFT_ERROR_ARGUMENT);
        assert_null(accumulator);
    }
}

static void calls_that_would_overrun_are_refused(void **state)
{
    const struct fixture *fixture = *state;
    const struct accumulator_case test = {.config = {.length = 4096, .hop = 4096, .batch = 2}};
    struct accumulator_under_test subject = accumulator_open(fixture, &test);
    const float dc[2] = {0, 0};
    cl_mem one_row = fixture_upload(fixture, subject.power, 4096 * 2);
    cl_mem four_rows = fixture_upload(fixture, subject.power, 4096 * 8);
    assert_int_equal(sfft_accumulator_add(subject.accumulator, fixture->queue, one_row, 2, dc),
                     SFFT_ERROR_ARGUMENT);
    assert_int_equal(sfft_accumulator_add(subject.accumulator, fixture->queue, four_rows, 3, dc),
                     SFFT_ERROR_ARGUMENT);
    assert_int_equal(sfft_accumulator_collect(subject.accumulator, fixture->queue, one_row, NULL),
                     SFFT_ERROR_ARGUMENT);
    clReleaseMemObject(one_row);
    clReleaseMemObject(four_rows);
    accumulator_close(&subject);
}

static size_t shape_count(void **state)
{
    return ((struct fixture *)*state)->is_gpu ? 1 : COUNT_OF(every_shape);
}

static void every_power_of_two_is_right(void **state)
{
    require_exhaustive();
    for (size_t i = 0; i < shape_count(state); i++)
        for (size_t length = 64; length <= 1 << 22; length *= 2)
            check_job(state, every_shape[i], length, length / 2, 2 + (1 << 20) / length,
                      SFFT_SAMPLES_CU8);
}

static void other_lengths_are_right_in_every_format(void **state)
{
    require_exhaustive();
    static const size_t lengths[] = {65,   67,   100,   343,    1000,    2187,    4099,
                                     6000, 8191, 48000, 100003, 2400000, 4194301, 8192};
    for (size_t shape = 0; shape < shape_count(state); shape++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            struct accumulator_case test = {.config = {.length = lengths[i],
                                                       .hop = lengths[i] / 3,
                                                       .batch = 2 + 300000 / lengths[i],
                                                       .samples = (i + shape) % 4,
                                                       .swap_iq = i % 3 == 0},
                                            .lanes = every_shape[shape]};
            if (lengths[i] <= 8192 && i % 2 == 1)
                test.config.histogram = histogram;
            check_accumulator(*state, &test);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_job_is_right_in_every_shape),
        cmocka_unit_test(short_rows_are_right_at_odd_hops),
        cmocka_unit_test(long_rows_are_right),
        cmocka_unit_test(prime_lengths_are_right),
        cmocka_unit_test(every_fft_counts_in_the_histogram),
        cmocka_unit_test(hostile_floats_give_finite_results_and_do_not_stick),
        cmocka_unit_test(bad_configurations_are_refused),
        cmocka_unit_test(calls_that_would_overrun_are_refused),
        cmocka_unit_test(every_power_of_two_is_right),
        cmocka_unit_test(other_lengths_are_right_in_every_format),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}

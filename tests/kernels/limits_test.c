#include "accumulator_check.h"
#include "plan_check.h"
#include "schedule.h"

static void check_schedule(const struct fft_device *device, size_t length)
{
    struct fft_schedule schedule;
    fft_schedule(&schedule, device, length, device->max_group_size);
    size_t product = 1;
    for (unsigned i = 0; i < schedule.pass_count; i++) {
        const struct fft_pass *pass = &schedule.passes[i];
        product *= pass->length;
        if (device->cpu_shape)
            continue;
        size_t local_points = pass->width * pass->group_rows * pass->pitch;
        assert_in_range(fft_group_size(pass), 1, device->max_group_size);
        assert_in_range(pass->points, 1, 32);
        if (pass->stage_count > 1)
            assert_in_range(local_points * 2 * device->number_bytes, 1, device->local_bytes);
    }
    assert_int_equal(product, length);
}

static void every_smooth_length_has_a_schedule_within_the_limits(void **state)
{
    (void)state;
    static const struct fft_device devices[] = {
        {.max_group_size = 1, .local_bytes = 0, .number_bytes = 4, .lanes = 1},
        {.max_group_size = 12, .local_bytes = 65536, .number_bytes = 4, .lanes = 1},
        {.max_group_size = 64, .local_bytes = 1024, .number_bytes = 8, .lanes = 1},
        {.max_group_size = 256, .local_bytes = 16384, .number_bytes = 4, .lanes = 1},
        {.max_group_size = 1024, .local_bytes = 32768, .number_bytes = 8, .lanes = 1},
        {.max_group_size = 1024, .local_bytes = 49152, .number_bytes = 4, .lanes = 1},
        {.cpu_shape = true, .number_bytes = 4, .lanes = 16},
    };
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        for (size_t sevens = 1; sevens <= SFFT_MAX_LENGTH; sevens *= 7)
            for (size_t fives = sevens; fives <= SFFT_MAX_LENGTH; fives *= 5)
                for (size_t threes = fives; threes <= SFFT_MAX_LENGTH; threes *= 3)
                    for (size_t length = threes; length <= SFFT_MAX_LENGTH; length *= 2)
                        check_schedule(&devices[i], length);
        check_schedule(&devices[i], 2 * SFFT_MAX_LENGTH); /* Bluestein's longest */
    }
}

static void work_groups_of_twelve_are_enough(void **state)
{
    const struct accumulator_case test = {.config = {.length = 1024, .hop = 512, .batch = 9},
                                          .tuning = {.max_group_size = 12, .local_bytes = 2048}};
    check_accumulator(*state, &test);
}

static void a_batch_goes_in_chunks_through_a_small_scratch(void **state)
{
    const struct plan_case test = {.config = {.length = 256, .batch = 7},
                                   .tuning = {.local_bytes = 1024, .scratch_bytes = 3 * 256 * 8}};
    check_plan(*state, &test);
}

static void expect_refusal(struct sfft_config config, const struct fft_tuning *tuning,
                           enum sfft_status status)
{
    struct sfft_plan *plan = (void *)&config;
    assert_int_equal(fft_plan_create_tuned(&config, tuning, &plan), status);
    assert_null(plan);
}

static void plans_that_cannot_fit_fail_cleanly(void **state)
{
    const struct fft_tuning small = {.max_allocation_bytes = 1 << 16};
    const struct sfft_config configs[] = {
        {.length = 16384},
        {.length = 64, .batch = 129},
        {.length = 64, .batch = SIZE_MAX},
        {.length = 64, .input_layout.stride = SIZE_MAX / 2},
        {.length = 64, .batch = 3, .output_layout.distance = SIZE_MAX / 2 + 1},
        /* Here the rows fit, but not what lies between them. */
        {.length = 8191},
        {.length = 16384, .input = SFFT_INPUT_REAL, .output = SFFT_OUTPUT_POWER},
    };
    for (unsigned lanes = 0; lanes <= 16; lanes += 16) {
        for (size_t i = 0; i < COUNT_OF(configs); i++) {
            struct sfft_config config = configs[i];
            config.target = fixture_target(*state, lanes);
            expect_refusal(config, &small, SFFT_ERROR_TOO_LARGE);
        }
    }
}

static void accumulators_that_cannot_fit_fail_cleanly(void **state)
{
    const double window[2] = {1, 1};
    const struct sfft_accumulator_config config = {.target = fixture_target(*state, 0),
                                                   .length = 2,
                                                   .hop = 2,
                                                   .batch = SIZE_MAX / 2 + 2,
                                                   .window = window};
    struct sfft_accumulator *accumulator;
    assert_int_equal(sfft_accumulator_create(&config, &accumulator), SFFT_ERROR_TOO_LARGE);
    assert_null(accumulator);
}

static void an_accumulator_takes_fewer_slots_than_would_overflow_a_buffer(void **state)
{
    struct accumulator_case test = {
        .config = {.length = 4096, .hop = 16, .batch = 500},
        .tuning = {.max_allocation_bytes = 100000, .compute_units = 64},
    };
    for (test.lanes = 0; test.lanes <= 16; test.lanes += 16)
        check_accumulator(*state, &test);
}

static void double_precision_needs_a_device_that_has_it(void **state)
{
    expect_refusal((struct sfft_config){fixture_target(*state, 0), 8, .double_precision = true},
                   &(struct fft_tuning){.without_double = true}, SFFT_ERROR_NO_DOUBLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_smooth_length_has_a_schedule_within_the_limits),
        cmocka_unit_test(work_groups_of_twelve_are_enough),
        cmocka_unit_test(a_batch_goes_in_chunks_through_a_small_scratch),
        cmocka_unit_test(plans_that_cannot_fit_fail_cleanly),
        cmocka_unit_test(accumulators_that_cannot_fit_fail_cleanly),
        cmocka_unit_test(an_accumulator_takes_fewer_slots_than_would_overflow_a_buffer),
        cmocka_unit_test(double_precision_needs_a_device_that_has_it),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}

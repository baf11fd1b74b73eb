/* The schedule that arm64 takes by itself, 4 lanes at radix 8, which no x86 CPU does. The cases are
 * few, because scripts/arm64 runs them in an emulator, where each takes long to compile. */
#include <string.h>

#include "accumulator_check.h"
#include "device.h"
#include "plan_check.h"

#define LANES 4

static void expect_radix_8(const char *options, const char *log)
{
    (void)log;
    assert_non_null(strstr(options, "-DLAST_RADIX=8 "));
}

static void the_cpu_is_given_four_lanes(void **state)
{
    const struct fixture *fixture = *state;
    const struct sfft_target target = {.context = fixture->context, .device = fixture->device};
    struct fft_device device;
    assert_ok(fft_device_open(&device, &target, false, &(struct fft_tuning){0}));
    assert_int_equal(device.lanes, fixture->is_gpu ? 1 : LANES);
    fft_device_close(&device);
}

static void the_default_spectrum_is_right(void **state)
{
    const struct accumulator_case test = {
        .config = {.length = 4096, .hop = 2048, .batch = 31, .samples = SFFT_SAMPLES_CU8},
        .lanes = LANES,
        .tuning.on_build = expect_radix_8};
    check_accumulator(*state, &test);
}

static void signed_bytes_are_right_at_odd_radices(void **state)
{
    const struct accumulator_case test = {
        .config = {.length = 2400,
                   .hop = 601,
                   .batch = 20,
                   .samples = SFFT_SAMPLES_CS8,
                   .histogram = {.levels = 40, .bottom_db = -80, .step_db = 1.5F}},
        .lanes = LANES};
    check_accumulator(*state, &test);
}

static void a_long_row_is_right(void **state)
{
    const struct accumulator_case test = {
        .config = {.length = 1 << 16, .hop = 1 << 16, .batch = 3, .samples = SFFT_SAMPLES_CF32},
        .lanes = LANES};
    check_accumulator(*state, &test);
}

static void a_plan_is_accurate_in_both_precisions(void **state)
{
    struct plan_case test = {.config = {.length = 2048, .batch = 5}, .lanes = LANES};
    check_plan(*state, &test);
    test.config.double_precision = true;
    check_plan(*state, &test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cpu_is_given_four_lanes),
        cmocka_unit_test(the_default_spectrum_is_right),
        cmocka_unit_test(signed_bytes_are_right_at_odd_radices),
        cmocka_unit_test(a_long_row_is_right),
        cmocka_unit_test(a_plan_is_accurate_in_both_precisions),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}

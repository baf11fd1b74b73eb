#include "features/history/store/quantize.h"

#include "support/unit.h"

static void a_level_comes_back_within_half_a_step(void **state)
{
    (void)state;
    for (int i = 0; i < 5000; i++) {
        float level_db = -199.9F + 0.0997F * (float)i;
        for (int step = 1; step <= 2; step++) {
            uint16_t level = quantize_db(level_db, step);
            assert_true(level > 0 && level < QUANTIZE_LEVELS && level % step == 0);
            assert_near(dequantize_db(level), level_db, 0.125 * step + 1e-4);
        }
    }
}

/* Stored files depend on these numbers. */
static void the_scale_is_that_of_the_file_format(void **state)
{
    (void)state;
    assert_int_equal(quantize_db(-200, 1), 2);
    assert_int_equal(quantize_db(-33.3F, 1), 669);
    assert_int_equal(quantize_db(0, 2), 802);
}

static void levels_past_the_scale_are_clamped(void **state)
{
    (void)state;
    assert_near(dequantize_db(quantize_power(0, 2)), -200, 0);
    assert_near(dequantize_db(quantize_power(NAN, 2)), -200, 0);
    assert_near(dequantize_db(quantize_power(INFINITY, 2)), 300, 0);
    assert_near(dequantize_db(quantize_db(-1e30F, 1)), -200, 0);
}

static void a_level_survives_the_trip_through_linear_power(void **state)
{
    (void)state;
    const float *powers = dequantize_power_table();
    assert_near(powers[0], 0, 0);
    assert_near(powers[802], 1, 0);
    for (int level = QUANTIZE_MIN; level <= QUANTIZE_MAX; level++)
        assert_int_equal(quantize_power(powers[level], 1), level);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_level_comes_back_within_half_a_step),
        cmocka_unit_test(the_scale_is_that_of_the_file_format),
        cmocka_unit_test(levels_past_the_scale_are_clamped),
        cmocka_unit_test(a_level_survives_the_trip_through_linear_power),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

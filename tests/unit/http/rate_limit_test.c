#include "http/rate_limit.h"

#include <glib.h>

#include "support/unit.h"

static void test_only_the_first_excess_of_a_period_is_reported(void **state G_GNUC_UNUSED)
{
    struct rate_limit rate = {0};
    for (int period = 0; period < 2; period++) {
        double now_s = 7.3 + 61 * period;
        for (int i = 0; i < 3; i++)
            assert_int_equal(rate_limit_count(&rate, 3, 60, now_s + i), RATE_ALLOWED);
        assert_int_equal(rate_limit_count(&rate, 3, 60, now_s + 30), RATE_FIRST_EXCESS);
        assert_int_equal(rate_limit_count(&rate, 3, 60, now_s + 59), RATE_EXCESS);
    }
}

static enum rate_result send_burst(struct rate_limit *rate, int count, double now_s)
{
    enum rate_result last = RATE_ALLOWED;
    for (int i = 0; i < count; i++)
        last = rate_limit_count(rate, 10, 1, now_s);
    return last;
}

static void test_a_flood_is_a_large_burst_or_a_lasting_excess(void **state G_GNUC_UNUSED)
{
    struct rate_limit burst = {0}, lasting = {0};
    assert_int_equal(send_burst(&burst, 50, 5), RATE_EXCESS);
    assert_int_equal(send_burst(&burst, 1, 5), RATE_FLOOD);
    for (int second = 1; second <= 4; second++)
        assert_int_equal(send_burst(&lasting, 20, second), RATE_EXCESS);
    assert_int_equal(send_burst(&lasting, 11, 5), RATE_FLOOD);
}

static void test_a_period_within_the_limit_clears_the_excess(void **state G_GNUC_UNUSED)
{
    struct rate_limit rate = {0};
    assert_int_equal(send_burst(&rate, 50, 1), RATE_EXCESS);
    assert_int_equal(send_burst(&rate, 10, 2), RATE_ALLOWED);
    assert_int_equal(send_burst(&rate, 50, 3), RATE_EXCESS);
    assert_int_equal(send_burst(&rate, 50, 5), RATE_EXCESS); /* after a silent one */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_first_excess_of_a_period_is_reported),
        cmocka_unit_test(test_a_flood_is_a_large_burst_or_a_lasting_excess),
        cmocka_unit_test(test_a_period_within_the_limit_clears_the_excess),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "features/events/detect/timeline.h"

#include <glib.h>

#include "support/unit.h"

static const double rate_hz = 1000;

static void assert_time(const struct timeline *timeline, double sample, double expected_s)
{
    assert_near(timeline_time_s(timeline, sample, rate_hz), expected_s, 1e-9);
}

static void times_follow_a_crystal_that_drifts(void **state G_GNUC_UNUSED)
{
    struct timeline timeline = {0};
    for (uint64_t second = 0; second <= 5000; second++)
        timeline_stamp(&timeline, second * 1000, 100 + 1.0001 * (double)second, rate_hz);
    assert_time(&timeline, 4999500, 5100);
}

static void samples_before_a_step_keep_their_time(void **state G_GNUC_UNUSED)
{
    struct timeline timeline = {0};
    for (uint64_t second = 0; second < 40; second++)
        timeline_stamp(&timeline, second * 1000, 100 + 7 * (double)second, rate_hz);
    assert_time(&timeline, 39250, 373.25);
    assert_time(&timeline, 38999, 366.999);
    assert_time(&timeline, 24000, 268);
    timeline_stamp(&timeline, 0, 500, rate_hz);
    assert_time(&timeline, 1500, 501.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_follow_a_crystal_that_drifts),
        cmocka_unit_test(samples_before_a_step_keep_their_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "receiver/pace_meter.h"

#include <glib.h>

#include "support/unit.h"

static const double block_s = 0.013;

struct feed {
    struct pace_meter meter;
    double now_s;
};

/* Delivers that many seconds of samples, `burst` blocks at a time. Returns the verdict. */
static bool deliver(struct feed *feed, double seconds, double speed, int burst, bool is_held)
{
    for (int count = 0; count * block_s < seconds; count++) {
        feed->now_s += count % burst == 0 ? burst * block_s / speed : 0;
        pace_meter_add(&feed->meter, block_s, feed->now_s, is_held);
    }
    return feed->meter.is_real_time;
}

static void a_radio_is_known_within_seconds_though_it_writes_in_bursts(void **state G_GNUC_UNUSED)
{
    for (int burst = 1; burst <= 40; burst += 13) {
        struct feed feed = {.now_s = 1000};
        assert_false(deliver(&feed, 3, 1.0002, burst, false));
        assert_true(deliver(&feed, 1.5, 1.0002, burst, false));
        feed.now_s += 20;
        assert_true(deliver(&feed, 0.1, 1, burst, true));
        assert_true(deliver(&feed, 7, 100, 1, false));
    }
}

static void a_file_is_not_taken_for_one_at_any_speed(void **state G_GNUC_UNUSED)
{
    const double speeds[] = {0.1, 0.7, 1.5, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(speeds); i++)
        assert_false(deliver(&(struct feed){.now_s = 1000}, 60, speeds[i], 1, false));
    assert_false(deliver(&(struct feed){.now_s = 1000}, 60, 1, 1, true));
}

static void a_pipe_that_races_ahead_is_no_longer_one(void **state G_GNUC_UNUSED)
{
    struct feed feed = {.now_s = 1000};
    assert_true(deliver(&feed, 5, 1, 1, false));
    assert_false(deliver(&feed, 1, 100, 1, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_radio_is_known_within_seconds_though_it_writes_in_bursts),
        cmocka_unit_test(a_file_is_not_taken_for_one_at_any_speed),
        cmocka_unit_test(a_pipe_that_races_ahead_is_no_longer_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

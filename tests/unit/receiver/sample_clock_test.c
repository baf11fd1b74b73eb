#include "receiver/sample_clock.h"

#include <glib.h>

#include "support/unit.h"

static const struct iq_block block = {.count = 10000, .tuning.sample_rate_hz = 1e6};
static const double block_s = 0.01;

static void follows_a_wrong_crystal_through_jitter(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const double errors[] = {-100e-6, 100e-6};
    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        struct sample_clock clock = {0};
        double true_block_s = block_s * (1 + errors[i]), last_s = 0;
        for (int count = 0; count < 360000; count++) {
            double true_s = 1000 + count * true_block_s;
            double arrival_s = true_s + true_block_s + g_rand_double_range(random, 0, 0.02);
            double time_s = sample_clock_stamp(&clock, &block, true, arrival_s);
            if (count > 1000) {
                assert_near(time_s, true_s, 0.003);
                assert_near(time_s - last_s, block_s, 0.0101 * block_s);
            }
            last_s = time_s;
        }
    }
}

static void a_busy_machine_does_not_move_a_radio_s_times(void **state G_GNUC_UNUSED)
{
    struct sample_clock clock = {0};
    for (int count = 0; count < 400; count++) {
        double arrival_s = count > 100 && count < 300 ? 3 : (count + 1) * block_s;
        assert_near(sample_clock_stamp(&clock, &block, true, arrival_s), count * block_s, 0.002);
    }
}

static void a_source_that_stays_late_has_slipped(void **state G_GNUC_UNUSED)
{
    struct sample_clock clock = {0};
    double time_s = 0;
    for (int count = 0; count < 300; count++)
        time_s =
            sample_clock_stamp(&clock, &block, true, (count + 1) * block_s + (count < 100 ? 0 : 4));
    assert_near(time_s, 4 + 299 * block_s, 0.001);
}

static void a_pipe_may_race_ahead_or_pause(void **state G_GNUC_UNUSED)
{
    struct sample_clock clock = {0};
    for (int count = 0; count < 100; count++)
        assert_near(sample_clock_stamp(&clock, &block, false, block_s), count * block_s, 0.001);
    assert_near(sample_clock_stamp(&clock, &block, false, 60), 60 - block_s, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_wrong_crystal_through_jitter),
        cmocka_unit_test(a_busy_machine_does_not_move_a_radio_s_times),
        cmocka_unit_test(a_source_that_stays_late_has_slipped),
        cmocka_unit_test(a_pipe_may_race_ahead_or_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

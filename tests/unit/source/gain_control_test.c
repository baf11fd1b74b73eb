#include "source/gain_control.h"

#include "source/rtl2832.h"
#include "support/unit.h"

#define BLOCK_S 0.04

/* An R820T behind an antenna, whose levels are given at 0 dB of gain. */
struct rig {
    struct capabilities radio;
    struct gain_monitor monitor;
    double gain_db, now_s, noise_dbfs;
    uint32_t hops, hop;
    unsigned changes;
    bool is_held;
};

static struct input_level level_of(const struct rig *rig, double signal_dbfs)
{
    double noise =
        pow(10, (rig->noise_dbfs + rig->gain_db) / 10) + pow(10, EIGHT_BIT_NOISE_DBFS / 10);
    double peak = pow(10, (signal_dbfs + rig->gain_db) / 20) + 3 * sqrt(noise);
    return (struct input_level){20 * log10(fmin(peak, 1)), 10 * log10(noise)};
}

static struct rig rig_with(double noise_dbfs, double signal_dbfs, uint32_t hops)
{
    struct rig rig = {.noise_dbfs = noise_dbfs, .hops = hops, .now_s = 1000};
    rtl2832_init_capabilities(&rig.radio, "rtlsdr", "");
    rtl2832_list_gains(&rig.radio.status, "R820T");
    rig.gain_db = gain_first_db(&rig.radio);
    for (double before_db = NAN; rig.gain_db != before_db; rig.changes++) {
        assert_true(rig.changes < 7);
        before_db = rig.gain_db;
        rig.gain_db = gain_next_db(&rig.radio, rig.gain_db, level_of(&rig, signal_dbfs));
    }
    rig.changes = 0;
    gain_monitor_restart(&rig.monitor, hops, rig.now_s);
    return rig;
}

/* The signal is on one hop, or on any if `signal_hop` is negative. */
static void run(struct rig *rig, double duration_s, double signal_dbfs, int signal_hop)
{
    for (long blocks = lround(duration_s / BLOCK_S); blocks > 0; blocks--) {
        rig->now_s += BLOCK_S;
        rig->hop = (rig->hop + 1) % rig->hops;
        bool is_on = signal_hop < 0 || rig->hop == (uint32_t)signal_hop;
        struct input_level level = level_of(rig, is_on ? signal_dbfs : -200);
        gain_monitor_add(&rig->monitor, rig->hop, (float)pow(10, level.peak_dbfs / 20), BLOCK_S,
                         rig->now_s);
        if (gain_monitor_wants_noise(&rig->monitor, rig->now_s))
            gain_monitor_add_noise(&rig->monitor, level.noise_dbfs, rig->now_s);
        double next_db = gain_monitor_advise(&rig->monitor, &rig->radio, rig->gain_db,
                                             !rig->is_held, rig->now_s);
        if (next_db != rig->gain_db) {
            rig->gain_db = next_db;
            rig->changes++;
            gain_monitor_restart(&rig->monitor, rig->hops, rig->now_s);
        }
    }
}

static void any_steady_scene_gets_a_gain_that_is_good_and_stays(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 100; round++) {
        double signal_dbfs = g_rand_double_range(random, -90, -12);
        struct rig rig = rig_with(g_rand_double_range(random, -100, -30), signal_dbfs, 1);
        struct input_level level = level_of(&rig, signal_dbfs);
        assert_true(level.peak_dbfs <= -5);
        assert_true(level.noise_dbfs >= EIGHT_BIT_NOISE_DBFS + 8 || level.peak_dbfs > -13.1 ||
                    rig.gain_db == 49.6);
        run(&rig, 1300, signal_dbfs, -1);
        assert_int_equal(rig.changes, 0);
        assert_int_equal(gain_monitor_verdict(&rig.monitor, &rig.radio, rig.gain_db), GAIN_GOOD);
        assert_near(gain_monitor_headroom_db(&rig.monitor), -level.peak_dbfs, 1e-3);
        gain_monitor_clear(&rig.monitor);
    }
}

static void bursts_change_nothing(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_with(-65, -200, 1);
    static const double lengths_s[][2] = {{0.04, 0.5}, {0.5, 3}, {3, 5}};
    for (size_t i = 0; i < 300; i++) {
        run(&rig, lengths_s[i / 100][0], 0, -1);
        run(&rig, lengths_s[i / 100][1], -200, -1);
    }
    assert_int_equal(rig.changes, 0);
    gain_monitor_clear(&rig.monitor);

    /* Every sweep clips, but never at one frequency for long. */
    rig = rig_with(-65, -200, 50);
    for (int sweep = 0; sweep < 100; sweep++)
        run(&rig, 50 * BLOCK_S, 0, sweep * 7 % 50);
    assert_int_equal(rig.changes, 0);
    run(&rig, 4 * 50 * BLOCK_S, -25, 3);
    assert_int_equal(rig.changes, 1);
    gain_monitor_clear(&rig.monitor);
}

static void it_falls_soon_and_rises_after_ten_clean_minutes(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_with(-65, -200, 1);
    double first_db = rig.gain_db;
    run(&rig, 3600, -15, -1);
    unsigned falls = rig.changes;
    assert_true(falls <= 3 && level_of(&rig, -15).peak_dbfs < -0.2);
    run(&rig, 595, -200, -1);
    assert_int_equal(rig.changes, falls);
    run(&rig, 1300, -200, -1);
    assert_near(rig.gain_db, first_db, 4);
    gain_monitor_clear(&rig.monitor);
}

static void a_hold_delays_a_rise_but_not_a_fall(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_with(-65, -200, 1);
    double first_db = rig.gain_db;
    rig.is_held = true;
    run(&rig, 60, -15, -1);
    double fallen_db = rig.gain_db;
    assert_true(fallen_db < first_db - 5);
    run(&rig, 3600, -200, -1);
    assert_near(rig.gain_db, fallen_db, 0);
    rig.is_held = false;
    run(&rig, 610, -200, -1);
    assert_true(rig.gain_db > fallen_db);
    gain_monitor_clear(&rig.monitor);
}

static void a_transmitter_that_keeps_coming_back_causes_no_hunting(void **state G_GNUC_UNUSED)
{
    struct rig rig = rig_with(-65, -200, 1);
    for (int i = 0; i < 60; i++) {
        if (i == 10)
            rig.changes = 0;
        run(&rig, 20, -20, -1);
        run(&rig, 1500, -200, -1);
    }
    assert_int_equal(rig.changes, 0);
    gain_monitor_clear(&rig.monitor);
}

static void a_slow_sweep_is_judged_whole(void **state G_GNUC_UNUSED)
{
    const uint32_t hops = (uint32_t)(1500 / BLOCK_S);
    struct rig rig = rig_with(-90, -20, hops);
    run(&rig, 8 * 1500, -20, (int)hops - 10);
    assert_int_equal(rig.changes, 0);
    run(&rig, 7 * 1500, -200, -1);
    assert_true(rig.changes > 0);
    gain_monitor_clear(&rig.monitor);
}

static void noise_is_measured_between_strong_signals(void **state G_GNUC_UNUSED)
{
    enum {
        COUNT = 4096
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    float samples[2 * COUNT];
    for (int n = 0; n < 2 * COUNT; n++) {
        int time = n / 2;
        double quadrature = n % 2 * G_PI / 2;
        /* Uniform over 0.02 in I and in Q is -41.8 dBFS. */
        samples[n] =
            (float)(g_rand_double_range(random, -0.01, 0.01) + 0.1 +
                    0.3 * cos(0.83 * time - quadrature) + 0.1 * cos(-1.71 * time - quadrature));
    }
    assert_near(gain_measure_noise_dbfs(IQ_CF32, samples, COUNT), -41.8, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_steady_scene_gets_a_gain_that_is_good_and_stays),
        cmocka_unit_test(bursts_change_nothing),
        cmocka_unit_test(it_falls_soon_and_rises_after_ten_clean_minutes),
        cmocka_unit_test(a_hold_delays_a_rise_but_not_a_fall),
        cmocka_unit_test(a_transmitter_that_keeps_coming_back_causes_no_hunting),
        cmocka_unit_test(a_slow_sweep_is_judged_whole),
        cmocka_unit_test(noise_is_measured_between_strong_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

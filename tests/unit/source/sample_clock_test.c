#include "source/sample_clock.h"

#include <glib.h>

#include "support/unit.h"

#define RATE_HZ 2.4e6
#define BLOCK_SAMPLES 16384
#define QUEUE_BLOCKS 96
#define BLOCK_S (BLOCK_SAMPLES / RATE_HZ)

/* A dongle, and a reader that may be late for its blocks. */
struct bench {
    struct sample_clock clock;
    GRand *random;
    double ppm, jitter_s;
    double device_s, reader_s;
    double lost_s;
    double most_ahead_s, last_behind_s; /* taken_s against the truth */
};

static int set_up(void **state)
{
    struct bench *bench = g_new0(struct bench, 1);
    bench->random = g_rand_new_with_seed(1);
    bench->jitter_s = 0.0005;
    bench->device_s = 1000.03; /* the stream takes a while to start */
    sample_clock_start(
        &bench->clock,
        &(struct sample_clock_config){RATE_HZ, BLOCK_SAMPLES, 0.004, 1, QUEUE_BLOCKS}, 1000);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    g_rand_free(bench->random);
    g_free(bench);
    return 0;
}

static void run(struct bench *bench, double duration_s)
{
    for (double end_s = bench->device_s + duration_s; bench->device_s < end_s;) {
        double taken_s = bench->device_s;
        bench->device_s += BLOCK_S / (1 + bench->ppm * 1e-6);
        if (bench->reader_s < bench->device_s)
            bench->reader_s = bench->device_s + bench->jitter_s * g_rand_double(bench->random);
        bench->reader_s += 20e-6;
        struct sample_timing timing =
            sample_clock_observe(&bench->clock, BLOCK_SAMPLES, bench->reader_s);
        bench->lost_s += (double)timing.lost / RATE_HZ;
        bench->most_ahead_s = fmax(bench->most_ahead_s, timing.taken_s - taken_s);
        bench->last_behind_s = taken_s - timing.taken_s;
    }
}

static void drift_is_no_loss(void **state)
{
    struct bench *bench = *state;
    for (int ppm = -300; ppm <= 300; ppm += 150) {
        bench->ppm = ppm;
        run(bench, 3600);
        assert_near(bench->lost_s, 0, 0);
        assert_near(bench->last_behind_s, 0, 0.001);
    }
}

static void a_busy_machine_is_no_loss(void **state)
{
    struct bench *bench = *state;
    bench->jitter_s = 0.02;
    for (int pause = 0; pause < 1000; pause++) {
        bench->reader_s += g_rand_double_range(bench->random, 0, 0.55);
        run(bench, g_rand_double_range(bench->random, 0.6, 3));
    }
    assert_near(bench->lost_s, 0, 0);
    /* More than this, and samples from before a retune could pass for later ones. */
    assert_near(bench->most_ahead_s, 0, 0.005);
}

static void a_backlog_at_the_start_is_not_taken_for_fresh(void **state)
{
    struct bench *bench = *state;
    bench->reader_s = bench->device_s + 0.5;
    run(bench, 5);
    assert_near(bench->most_ahead_s, 0, 0.001);
    assert_near(bench->last_behind_s, 0, 0.001);
    assert_near(bench->lost_s, 0, 0);
}

static void a_gap_is_counted_once(void **state)
{
    static const double gaps_s[] = {0.01, 0.1, 1.5};
    struct bench *bench = *state;
    run(bench, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(gaps_s); i++) {
        bench->lost_s = 0;
        bench->device_s += gaps_s[i];
        run(bench, 1.2);
        assert_near(bench->lost_s, gaps_s[i], 0.001);
        run(bench, 10);
        assert_near(bench->lost_s, gaps_s[i], 0.001);
    }
    assert_near(bench->most_ahead_s, 0, 0.001);
}

static void a_gap_after_a_late_block_is_counted_in_full(void **state)
{
    struct bench *bench = *state;
    run(bench, 3);
    bench->reader_s = bench->device_s + BLOCK_S + 0.006;
    run(bench, BLOCK_S / 2);
    bench->device_s += 0.2;
    run(bench, 2.5);
    assert_near(bench->lost_s, 0.2, 0.001);
}

static void small_gaps_add_up(void **state)
{
    struct bench *bench = *state;
    run(bench, 3);
    for (int gap = 0; gap < 1000; gap++) {
        bench->device_s += 0.001;
        run(bench, 0.05);
    }
    run(bench, 3);
    assert_near(bench->lost_s, 1, 0.05);
}

static void an_overrun_counts_only_what_the_queue_did_not_hold(void **state)
{
    struct bench *bench = *state;
    double queue_s = QUEUE_BLOCKS * BLOCK_S;
    run(bench, 3);
    bench->reader_s = bench->device_s + 2;
    run(bench, queue_s - BLOCK_S / 2);
    bench->device_s += 2 - queue_s;
    run(bench, 3);
    assert_near(bench->lost_s, 2 - queue_s, 0.002);
    assert_near(bench->most_ahead_s, 0, 0.001);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(drift_is_no_loss),
        TEST(a_busy_machine_is_no_loss),
        TEST(a_backlog_at_the_start_is_not_taken_for_fresh),
        TEST(a_gap_is_counted_once),
        TEST(a_gap_after_a_late_block_is_counted_in_full),
        TEST(small_gaps_add_up),
        TEST(an_overrun_counts_only_what_the_queue_did_not_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

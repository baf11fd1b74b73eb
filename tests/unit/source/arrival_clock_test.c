#include "source/arrival_clock.h"

#include <glib.h>

#include "support/unit.h"

#define RATE_HZ 2.4e6
#define BLOCK_SAMPLES 16384
#define QUEUE_BLOCKS 96
#define BLOCK_S (BLOCK_SAMPLES / RATE_HZ)

/* A dongle, and a reader that may be late for its blocks. */
struct simulation {
    struct arrival_clock clock;
    GRand *random;
    double ppm, jitter_s;
    double device_s, reader_s;
    double lost_s;
    double samples, loss_from, loss_until; /* received, and where the last loss was put */
    double most_ahead_s, last_behind_s;    /* taken_s against the truth */
};

static int set_up(void **state)
{
    struct simulation *sim = g_new0(struct simulation, 1);
    sim->random = g_rand_new_with_seed(1);
    sim->jitter_s = 0.0005;
    sim->device_s = 1000.03; /* the stream takes a while to start */
    arrival_clock_start(
        &sim->clock, &(struct arrival_clock_config){RATE_HZ, BLOCK_SAMPLES, 0.004, 1, QUEUE_BLOCKS},
        1000);
    *state = sim;
    return 0;
}

static int tear_down(void **state)
{
    struct simulation *sim = *state;
    g_rand_free(sim->random);
    g_free(sim);
    return 0;
}

static void run(struct simulation *sim, double duration_s)
{
    for (double end_s = sim->device_s + duration_s; sim->device_s < end_s;) {
        double taken_s = sim->device_s;
        sim->device_s += BLOCK_S / (1 + sim->ppm * 1e-6);
        if (sim->reader_s < sim->device_s)
            sim->reader_s = sim->device_s + sim->jitter_s * g_rand_double(sim->random);
        sim->reader_s += 20e-6;
        struct sample_timing timing =
            arrival_clock_observe(&sim->clock, BLOCK_SAMPLES, sim->reader_s);
        sim->lost_s += (double)timing.lost / RATE_HZ;
        if (timing.lost > 0) {
            sim->loss_from = sim->samples - (double)timing.lost_from_ago;
            sim->loss_until = sim->samples - (double)timing.lost_until_ago;
        }
        sim->samples += BLOCK_SAMPLES;
        sim->most_ahead_s = fmax(sim->most_ahead_s, timing.taken_s - taken_s);
        sim->last_behind_s = taken_s - timing.taken_s;
    }
}

static void drift_is_no_loss(void **state)
{
    struct simulation *sim = *state;
    for (int ppm = -300; ppm <= 300; ppm += 150) {
        sim->ppm = ppm;
        run(sim, 3600);
        assert_near(sim->lost_s, 0, 0);
        assert_near(sim->last_behind_s, 0, 0.001);
    }
}

static void a_busy_machine_is_no_loss(void **state)
{
    struct simulation *sim = *state;
    sim->jitter_s = 0.02;
    for (int pause = 0; pause < 1000; pause++) {
        sim->reader_s += g_rand_double_range(sim->random, 0, 0.55);
        run(sim, g_rand_double_range(sim->random, 0.6, 3));
    }
    assert_near(sim->lost_s, 0, 0);
    /* More than this, and samples from before a retune could pass for later ones. */
    assert_near(sim->most_ahead_s, 0, 0.005);
}

static void a_backlog_at_the_start_is_not_taken_for_fresh(void **state)
{
    struct simulation *sim = *state;
    sim->reader_s = sim->device_s + 0.5;
    run(sim, 5);
    assert_near(sim->most_ahead_s, 0, 0.001);
    assert_near(sim->last_behind_s, 0, 0.001);
    assert_near(sim->lost_s, 0, 0);
}

static void a_gap_is_counted_once(void **state)
{
    static const double gaps_s[] = {0.01, 0.1, 1.5};
    struct simulation *sim = *state;
    run(sim, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(gaps_s); i++) {
        sim->lost_s = 0;
        sim->device_s += gaps_s[i];
        double at = sim->samples;
        run(sim, gaps_s[i] > 0.02 ? 0.3 : 1.2);
        assert_near(sim->loss_from, at, 0);
        assert_near(sim->loss_until, at + BLOCK_SAMPLES, 0);
        assert_near(sim->lost_s, gaps_s[i], 0.001);
        run(sim, 10);
        assert_near(sim->lost_s, gaps_s[i], 0.001);
    }
    assert_near(sim->most_ahead_s, 0, 0.001);
}

static void a_gap_after_a_late_block_is_counted_in_full(void **state)
{
    struct simulation *sim = *state;
    run(sim, 3);
    sim->reader_s = sim->device_s + BLOCK_S + 0.006;
    run(sim, BLOCK_S / 2);
    sim->device_s += 0.2;
    run(sim, 2.5);
    assert_near(sim->lost_s, 0.2, 0.001);
}

static void small_gaps_add_up(void **state)
{
    struct simulation *sim = *state;
    run(sim, 3);
    for (int gap = 0; gap < 1000; gap++) {
        sim->device_s += 0.001;
        run(sim, 0.05);
    }
    run(sim, 3);
    assert_near(sim->lost_s, 1, 0.05);
}

static void an_overrun_counts_only_what_the_queue_did_not_hold(void **state)
{
    struct simulation *sim = *state;
    double queue_s = QUEUE_BLOCKS * BLOCK_S;
    run(sim, 3);
    sim->reader_s = sim->device_s + 2;
    run(sim, queue_s - BLOCK_S / 2);
    sim->device_s += 2 - queue_s;
    double at = sim->samples;
    run(sim, 3);
    assert_true(sim->loss_from <= at);
    assert_near(sim->loss_until, at + 1.5 * BLOCK_SAMPLES, 1.5 * BLOCK_SAMPLES);
    assert_near(sim->lost_s, 2 - queue_s, 0.002);
    assert_near(sim->most_ahead_s, 0, 0.001);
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

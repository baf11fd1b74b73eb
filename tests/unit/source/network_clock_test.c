#include "source/rtl_tcp/network_clock.h"

#include <glib.h>

#include "support/unit.h"

#define BLOCK_SAMPLES 131072
#define READS_A_BLOCK 4

/* A server that sends whole blocks, over a link that may be slow. */
struct path {
    struct network_clock clock;
    double server_s, link_s;
    double lost_s;
    double most_ahead_s, last_behind_s; /* taken_s against the truth */
};

static struct path path_at(double sample_rate_hz)
{
    struct path path = {.server_s = 1000.01};
    network_clock_start(&path.clock, sample_rate_hz, 1000);
    return path;
}

/* `speed` is the link's, as a multiple of the sample rate. */
static void run(struct path *path, double duration_s, double speed)
{
    double rate_hz = path->clock.sample_rate_hz;
    double read_s = BLOCK_SAMPLES / rate_hz / READS_A_BLOCK;
    for (double end_s = path->server_s + duration_s; path->server_s < end_s;) {
        path->link_s = fmax(path->link_s, path->server_s + READS_A_BLOCK * read_s);
        for (int i = 0; i < READS_A_BLOCK; i++) {
            path->link_s += read_s / speed;
            struct sample_timing timing =
                network_clock_observe(&path->clock, BLOCK_SAMPLES / READS_A_BLOCK, path->link_s);
            path->lost_s += (double)timing.lost / rate_hz;
            path->last_behind_s = path->server_s - timing.taken_s;
            path->most_ahead_s = fmax(path->most_ahead_s, -path->last_behind_s);
            path->server_s += read_s;
        }
    }
}

static void a_queue_is_neither_fresh_nor_lost(void **state G_GNUC_UNUSED)
{
    const double rates_hz[] = {250e3, 2.4e6};
    for (size_t i = 0; i < G_N_ELEMENTS(rates_hz); i++) {
        struct path path = path_at(rates_hz[i]);
        run(&path, 5, 100);
        run(&path, 30, 0.9);
        assert_true(path.link_s - path.server_s > 3);
        run(&path, 12, 1.2);
        run(&path, 5, 100);
        assert_near(path.most_ahead_s, 0, 0.05);
        assert_near(path.last_behind_s, 0, 0.01);
        assert_near(path.lost_s, 0, 0);
    }
}

static void a_gap_is_counted_once(void **state G_GNUC_UNUSED)
{
    struct path path = path_at(2.4e6);
    run(&path, 5, 100);
    path.server_s += 0.7;
    run(&path, 20, 100);
    assert_near(path.lost_s, 0.7, 0.01);
    assert_near(path.last_behind_s, 0.7, 0.02);
}

static void a_slow_start_is_no_loss(void **state G_GNUC_UNUSED)
{
    struct path path = path_at(2.4e6);
    path.server_s += 0.7;
    run(&path, 10, 100);
    assert_near(path.lost_s, 0, 0);
}

static void a_path_that_stays_slower_makes_no_sample_look_fresh(void **state G_GNUC_UNUSED)
{
    struct path path = path_at(250e3);
    run(&path, 5, 100);
    run(&path, 20, 1.2);
    assert_near(path.most_ahead_s, 0, 0.02);
    run(&path, 5, 100);
    assert_near(path.last_behind_s, 0, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_is_neither_fresh_nor_lost),
        cmocka_unit_test(a_gap_is_counted_once),
        cmocka_unit_test(a_slow_start_is_no_loss),
        cmocka_unit_test(a_path_that_stays_slower_makes_no_sample_look_fresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

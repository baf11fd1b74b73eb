#include "support/unit.h"

#include <glib.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/worker.h"

struct counter {
    struct worker worker;
    atomic_int wakes;
    atomic_bool is_held;
};

static void count_wakes(void *context)
{
    struct counter *counter = context;
    while (worker_wait(&counter->worker, INFINITY)) {
        counter->wakes++;
        while (counter->is_held)
            clock_sleep_s(0.001);
    }
}

static void start_and_await_wake(struct counter *counter)
{
    struct error err;
    worker_wake(&counter->worker);
    assert_true(worker_start(&counter->worker, "counter", count_wakes, counter, &err));
    while (counter->wakes == 0)
        clock_sleep_s(0.001);
}

static void a_wake_before_the_wait_is_not_lost(void **state G_GNUC_UNUSED)
{
    struct counter counter = {0};
    start_and_await_wake(&counter);
    worker_join(&counter.worker);
    assert_int_equal(counter.wakes, 1);
    assert_true(worker_stuck_s(&counter.worker) == 0);
}

static void a_stuck_worker_shows_and_can_be_left(void **state G_GNUC_UNUSED)
{
    static struct counter counter = {.is_held = true}; /* outlives its thread */
    start_and_await_wake(&counter);
    assert_false(worker_join_within(&counter.worker, 0.05));
    assert_true(worker_stuck_s(&counter.worker) >= 0.04);
    counter.is_held = false;
}

static void one_of_low_priority_is_slow_and_not_stuck(void **state G_GNUC_UNUSED)
{
    struct worker worker = {.busy_since_s = clock_monotonic_s() - 1.1};
    assert_true(worker_stuck_s(&worker) > 1);
    worker_lower_priority(&worker, 0);
    assert_near(worker_stuck_s(&worker), 1, 0);
}

static void a_sleep_outlasts_a_wake_but_not_a_stop(void **state G_GNUC_UNUSED)
{
    struct worker worker = {0};
    double deadline_s = clock_monotonic_s() + 0.02;
    worker_wake(&worker);
    assert_true(worker_sleep(&worker, deadline_s));
    assert_true(clock_monotonic_s() >= deadline_s - 1e-6);
    assert_true(worker_wait(&worker, INFINITY));
    worker_stop(&worker);
    assert_false(worker_sleep(&worker, INFINITY));
}

static void pauses_double_up_to_the_limit_and_start_over(void **state G_GNUC_UNUSED)
{
    struct backoff backoff = {.first_s = 1000, .max_s = 5000};
    assert_true(backoff_is_due(&backoff));
    for (int i = 0; i < 100; i++) {
        double full_s = fmin(1000 * pow(2, i), 5000), before_s = clock_monotonic_s();
        double retry_at_s = backoff_fail(&backoff);
        assert_true(retry_at_s >= before_s + 0.7 * full_s);
        assert_true(retry_at_s <= clock_monotonic_s() + full_s);
        assert_false(backoff_is_due(&backoff));
    }
    backoff_reset(&backoff);
    assert_true(backoff_is_due(&backoff));
    assert_true(backoff_fail(&backoff) <= clock_monotonic_s() + 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wake_before_the_wait_is_not_lost),
        cmocka_unit_test(a_stuck_worker_shows_and_can_be_left),
        cmocka_unit_test(one_of_low_priority_is_slow_and_not_stuck),
        cmocka_unit_test(a_sleep_outlasts_a_wake_but_not_a_stop),
        cmocka_unit_test(pauses_double_up_to_the_limit_and_start_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

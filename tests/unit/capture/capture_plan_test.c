#include "features/capture/capture_plan.h"

#include "support/unit.h"

enum {
    RATE_HZ = 1000
};

static struct capture_request request_for(uint64_t number, uint64_t first, uint64_t count)
{
    return (struct capture_request){.new_number = number,
                                    .key = number,
                                    .note = {first, count, .comment = ""},
                                    .tuning = {1, IQ_CU8, 100e6, RATE_HZ, UNKNOWN_GAIN},
                                    .before_s = 0.25,
                                    .after_s = 0.25,
                                    .max_s = 10};
}

/* Empties the plan, and lists its captures as number:first-end. */
static void assert_plan(struct capture_plan *plan, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (plan->captures.length > 0) {
        capture_plan_pop(plan);
        g_string_append_printf(text, "%u:%u-%u ", (unsigned)plan->saved.number,
                               (unsigned)plan->saved.first_sample,
                               (unsigned)plan->saved.end_sample);
    }
    assert_string_equal(text->str, expected);
}

static void assert_added(struct capture_plan *plan, struct capture_request request, uint64_t number,
                         bool is_truncated)
{
    bool is_cut = false;
    assert_int_equal(capture_plan_add(plan, &request, &is_cut), number);
    assert_int_equal(is_cut, is_truncated);
}

static void events_share_a_capture_where_their_margins_meet(void **state G_GNUC_UNUSED)
{
    struct capture_plan plan = {.settled_sample = UINT64_MAX, .quota_bytes = 1e9};
    assert_added(&plan, request_for(1, 1000, 100), 1, false);
    assert_added(&plan, request_for(2, 1500, 100), 1, false);
    assert_added(&plan, request_for(3, 500, 1200), 1, false);
    assert_added(&plan, request_for(4, 3000, 100), 4, false);
    /* One that began before that capture's end is still to come. */
    plan.settled_sample = 3100;
    assert_added(&plan, request_for(5, 5000, 100), 4, false);
    assert_plan(&plan, "1:250-1950 4:2750-5350 ");
    assert_added(&plan, request_for(6, 5200, 100), 4, false);
    assert_added(&plan, request_for(7, 5300, 100), 7, true);
    assert_plan(&plan, "7:5350-5650 ");
}

static void a_long_event_is_kept_up_to_its_limit(void **state G_GNUC_UNUSED)
{
    struct capture_plan plan = {.settled_sample = UINT64_MAX, .quota_bytes = 1e9};
    struct capture_request request = request_for(1, 1000, 500);
    for (request.is_ongoing = true; request.note.sample_count < 14000;
         request.note.sample_count += 250) {
        bool is_past = request.note.sample_count > 10000;
        assert_added(&plan, request, 1, is_past);
        request.number = 1;
        assert_int_equal(planned_capture_is_growing(capture_plan_find(&plan, 1)),
                         request.note.sample_count <= 10000);
    }
    assert_plan(&plan, "1:750-11000 ");
}

static void a_late_or_large_event_is_kept_in_part(void **state G_GNUC_UNUSED)
{
    struct capture_plan plan = {
        .oldest_sample = 5000, .settled_sample = UINT64_MAX, .quota_bytes = 8000};
    assert_added(&plan, request_for(1, 1000, 100), 0, false);
    assert_added(&plan, request_for(2, 1000, 9000), 2, true);
    assert_plan(&plan, "2:5000-7000 ");
}

static void no_sample_of_a_crowd_is_in_two_captures(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct capture_plan plan = {.settled_sample = UINT64_MAX, .quota_bytes = 1e9};
    unsigned truncated = 0;
    for (uint64_t i = 1; i <= 18000; i++) {
        uint64_t count = (uint64_t)g_rand_int_range(random, 1, 20), end = 1000 + i * 10 / 3;
        struct capture_request request = request_for(i, end - count, count);
        bool is_cut = false;
        const struct planned_capture *capture =
            capture_plan_find(&plan, capture_plan_add(&plan, &request, &is_cut));
        assert_true(is_cut || (capture->first_sample <= end - count && end <= capture->end_sample));
        truncated += is_cut;
    }
    assert_in_range(truncated, 0, 18000 / 200);
    assert_in_range(plan.captures.length, 6, 20);
    for (uint64_t end = 0; plan.captures.length > 0; end = plan.saved.end_sample) {
        capture_plan_pop(&plan);
        assert_true(plan.saved.first_sample >= end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_share_a_capture_where_their_margins_meet),
        cmocka_unit_test(a_long_event_is_kept_up_to_its_limit),
        cmocka_unit_test(a_late_or_large_event_is_kept_in_part),
        cmocka_unit_test(no_sample_of_a_crowd_is_in_two_captures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

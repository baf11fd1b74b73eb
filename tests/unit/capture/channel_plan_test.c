#include "features/capture/channel_plan.h"

#include "support/unit.h"

/* At 1 MS/s, so that samples are microseconds. */
static struct capture_request burst(uint64_t number, double start_s, double centre_hz,
                                    double peak_dbfs)
{
    return (struct capture_request){
        .new_number = number,
        .key = number,
        .note = {(uint64_t)(start_s * 1e6), 50000, {centre_hz - 4e3, centre_hz + 4e3}, "rule", ""},
        .tuning = {.frequency_hz = 433e6, .sample_rate_hz = 1e6, UNKNOWN_GAIN},
        .before_s = 0.25,
        .after_s = 0.25,
        .is_channel = true,
        .peak_dbfs = peak_dbfs};
}

static uint64_t add(struct channel_plan *plan, struct capture_request request, bool is_truncated)
{
    bool says_truncated;
    uint64_t number = channel_plan_add(plan, &request, &says_truncated);
    assert_int_equal(says_truncated, is_truncated);
    return number;
}

static void clear(struct channel_plan *plan)
{
    while (plan->channels.length > 0)
        channel_plan_remove(plan, g_queue_peek_head(&plan->channels));
}

static void only_repeats_share_a_capture(void **state G_GNUC_UNUSED)
{
    struct channel_plan plan = {0};
    assert_int_equal(add(&plan, burst(1, 1, 433.1e6, -30), false), 1);
    assert_int_equal(add(&plan, burst(2, 1.125, 433.101e6, -32), false), 1);
    assert_int_equal(add(&plan, burst(3, 1.125, 433.112e6, -30), false), 3);
    assert_int_equal(add(&plan, burst(4, 1.25, 433.1e6, -10), false), 4);
    assert_int_equal(add(&plan, burst(5, 1.75, 433.1e6, -30), false), 5);
    const struct planned_channel *first = channel_plan_find(&plan, 1);
    assert_int_equal(first->capture.first_sample, 750000);
    assert_int_equal(first->capture.end_sample, 1425000);
    assert_true(first->centre_hz == 433.1e6);
    clear(&plan);
}

static void the_band_follows_an_event_until_writing_begins(void **state G_GNUC_UNUSED)
{
    struct channel_plan plan = {0};
    struct capture_request request = burst(1, 1, 433.1e6, -30);
    request.is_ongoing = true;
    request.number = add(&plan, request, false);
    request.note.band.stop_hz += 60e3;
    add(&plan, request, false);
    struct planned_channel *channel = channel_plan_find(&plan, 1);
    assert_true(channel->centre_hz == 433.13e6 && channel->bandwidth_hz == 102e3);

    channel->capture.written_sample = 900000;
    request.note.band.stop_hz += 60e3;
    add(&plan, request, true);
    assert_true(channel->centre_hz == 433.13e6);
    clear(&plan);
    assert_int_equal(add(&plan, request, true), 1);
}

static void one_narrow_event_that_lasts_gets_a_lower_rate(void **state G_GNUC_UNUSED)
{
    struct channel_plan plan = {0};
    struct capture_request request = burst(1, 1, 433.1e6, -30);
    request.is_ongoing = true;
    request.note.sample_count = 3000000;
    request.number = add(&plan, request, false);
    const struct planned_channel *channel = channel_plan_find(&plan, 1);
    assert_true(!planned_channel_is_measured(channel) && planned_channel_rate_hz(channel) == 250e3);
    request.note.sample_count = 4100000;
    add(&plan, request, false);
    assert_true(planned_channel_is_measured(channel) && planned_channel_rate_hz(channel) == 62.5e3);
    request.note.band.stop_hz += 30e3;
    add(&plan, request, false);
    assert_true(planned_channel_rate_hz(channel) == 250e3);

    for (uint64_t i = 0; i < 20; i++)
        assert_int_equal(add(&plan, burst(2 + i, 1 + 0.25 * (double)i, 433.3e6, -30), false), 2);
    assert_true(planned_channel_rate_hz(channel_plan_find(&plan, 2)) == 250e3);
    clear(&plan);
}

static void what_the_ring_has_lost_is_left_out(void **state G_GNUC_UNUSED)
{
    struct channel_plan plan = {.oldest_sample = 1020000};
    assert_int_equal(add(&plan, burst(1, 0.5, 433.1e6, -30), false), 0);
    assert_int_equal(add(&plan, burst(2, 1, 433.1e6, -30), true), 2);
    assert_int_equal(channel_plan_find(&plan, 2)->capture.first_sample, 1020000);
    clear(&plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_repeats_share_a_capture),
        cmocka_unit_test(the_band_follows_an_event_until_writing_begins),
        cmocka_unit_test(one_narrow_event_that_lasts_gets_a_lower_rate),
        cmocka_unit_test(what_the_ring_has_lost_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

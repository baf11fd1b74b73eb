/* Which bursts are decoded together, from which cut, and which messages are repeats. */
#include "base/json.h"
#include "features/events/analysis/cut_plan.h"
#include "features/events/analysis/repeats.h"
#include "support/unit.h"

static const double rate_hz = 2.4e6;

static struct event burst(double start_s, double duration_s, double khz, double width_khz,
                          double peak_dbfs)
{
    return (struct event){start_s,
                          duration_s,
                          1e3 * khz,
                          1e3 * width_khz,
                          peak_dbfs,
                          1e3 * khz,
                          .snr_db = 30,
                          .first_sample = (uint64_t)(start_s * rate_hz),
                          .sample_count = (uint64_t)(duration_s * rate_hz),
                          .tuning.sample_rate_hz = rate_hz};
}

static void repeats_belong_together_and_neighbours_do_not(void **state G_GNUC_UNUSED)
{
    const struct event first = burst(1, 0.05, 100, 10, -20);
    const struct {
        const char *name;
        struct event second;
        bool belongs;
    } cases[] = {
        {"a repeat that has drifted", burst(1.15, 0.05, 111, 12, -23), true},
        {"after a long pause", burst(1.17, 0.05, 100, 10, -20), false},
        {"on another channel", burst(1.08, 0.05, 120, 10, -20), false},
        {"far weaker", burst(1.08, 0.05, 100, 10, -35), false},
        {"on at the same time", burst(1.02, 0.05, 110, 10, -20), false},
        {"a spark", burst(1.08, 0.001, 0, 2000, -20), false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (bursts_belong_together(&first, &cases[i].second) != cases[i].belongs)
            fail_msg("%s", cases[i].name);
}

static void a_cut_holds_its_signal_and_keeps_clear_of_others(void **state G_GNUC_UNUSED)
{
    struct event signal = burst(1, 0.1, 100, 10, -30);
    struct cut_plan alone = cut_plan_for(&signal, NULL, 0);
    assert_true(alone.centre_hz == 100e3 && alone.bandwidth_hz > 20e3 && alone.rate_hz == 250e3);
    assert_in_range(alone.first_sample, 0.97 * rate_hz, 0.99 * rate_hz);

    const struct event others[] = {burst(1.05, 0.5, 112, 6, -10), burst(0.9, 0.092, 100, 10, -5),
                                   burst(1.05, 0.01, 94, 2, -60)};
    struct cut_plan crowded = cut_plan_for(&signal, others, G_N_ELEMENTS(others));
    assert_near(crowded.bandwidth_hz, 14e3, 1);
    assert_in_range(crowded.first_sample, 0.992 * rate_hz, 0.999 * rate_hz);
    assert_int_equal(crowded.end_sample, alone.end_sample);

    signal.snr_db = 9;
    assert_near(cut_plan_for(&signal, NULL, 0).bandwidth_hz, 10e3, 1);

    /* Its tones lie 55 kHz to either side, and a neighbour's skirt reaches past one. */
    signal = burst(1, 0.01, 0, 140, -20);
    signal.peak_hz = 55e3;
    const struct event neighbour = burst(0.9, 0.3, -95, 60, -20);
    assert_near(cut_plan_for(&signal, &neighbour, 1).bandwidth_hz, 150e3, 1);
    signal.bandwidth_hz = 300e3;
    assert_true(cut_plan_for(&signal, NULL, 0).rate_hz == 1e6);
}

static void a_message_is_given_once_for_each_transmission(void **state G_GNUC_UNUSED)
{
    static const struct {
        double time_s, khz;
        const char *decoded, *given;
    } steps[] = {
        {0, 100, "[{\"id\":1}]", "[{\"id\":1}]"},
        {0.1, 500, "[{\"id\":1}]", "[{\"id\":1}]"},
        {0.9, 101, "[{\"id\":1},{\"id\":2}]", "[{\"id\":2}]"},
        {1.8, 100, "[{\"id\":1}]", NULL},
        {3, 100, "[{\"id\":1}]", "[{\"id\":1}]"},
        {3.1, 100, "[]", NULL},
    };
    struct repeats repeats = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct event event = burst(steps[i].time_s, 0.05, steps[i].khz, 10, -20);
        g_autoptr(cJSON) decoded = cJSON_Parse(steps[i].decoded);
        g_autofree char *given = repeats_filter(&repeats, &event, decoded, event.time_s + 0.05);
        if (g_strcmp0(given, steps[i].given) != 0)
            fail_msg("step %zu gave %s", i, given ? given : "nothing");
    }
    repeats_clear(&repeats);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_belong_together_and_neighbours_do_not),
        cmocka_unit_test(a_cut_holds_its_signal_and_keeps_clear_of_others),
        cmocka_unit_test(a_message_is_given_once_for_each_transmission),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

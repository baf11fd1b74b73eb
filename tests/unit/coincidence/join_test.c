#include "features/coincidence/coincidence.h"

#include "support/unit.h"

/* The id says which transmission it is. */
static void hear(GArray *all, unsigned receiver, double offset_s, uint64_t id, double time_s,
                 double frequency_hz, double duration_s)
{
    struct reception reception = {receiver, offset_s, id,
                                  .event = {.time_s = time_s + offset_s,
                                            .duration_s = duration_s,
                                            .frequency_hz = frequency_hz,
                                            .bandwidth_hz = 8e3}};
    g_array_append_val(all, reception);
}

static void assert_joined(GArray *all, unsigned transmissions)
{
    g_autoptr(GPtrArray) firsts = coincidence_join(all);
    unsigned receptions = 0;
    assert_int_equal(firsts->len, transmissions);
    for (guint i = 0; i < firsts->len; i++)
        for (const struct reception *each = firsts->pdata[i]; each; each = each->next, receptions++)
            assert_int_equal(each->id, ((struct reception *)firsts->pdata[i])->id);
    assert_int_equal(receptions, all->len);
}

static void repeats_pair_up_in_order_though_clocks_and_crystals_differ(void **state G_GNUC_UNUSED)
{
    const double offsets_s[] = {0, 0.083, -0.31}, errors_hz[] = {0, 17e3, -9e3};
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct reception));
    for (unsigned receiver = 0; receiver < 3; receiver++)
        for (unsigned repeat = 0; repeat < 6; repeat++)
            hear(all, receiver, offsets_s[receiver], repeat,
                 1000 + 0.061 * repeat + 0.004 * receiver, 433.92e6 + errors_hz[receiver],
                 0.033 - 0.002 * receiver);
    assert_joined(all, 6);
}

static void other_channels_lengths_and_times_stay_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct reception));
    hear(all, 0, 0, 1, 1000, 446.00625e6, 4);
    hear(all, 0, 0, 2, 1000.01, 446.01875e6, 4.2);
    hear(all, 1, 0, 2, 1000.02, 446.01890e6, 4.1);
    hear(all, 2, 0, 3, 1000.03, 446.00625e6, 0.05);
    hear(all, 2, 0, 4, 1000.3, 446.00625e6, 4);
    hear(all, 2, 0, 5, 1000, 446.2e6, 4);
    assert_joined(all, 5);
}

static void a_clock_that_is_too_far_off_joins_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct reception));
    hear(all, 0, 0, 1, 1000, 868.3e6, 0.02);
    hear(all, 1, 3, 2, 997, 868.3e6, 0.02);
    hear(all, 2, -3, 3, 1002.99, 868.3e6, 0.02);
    assert_joined(all, 3);
}

static void sites_that_agree_outvote_the_hub(void **state G_GNUC_UNUSED)
{
    assert_near(coincidence_common_offset_s((double[]){0, 7.1, NAN, 7.3}, 4), 7.1, 0);
    assert_near(coincidence_common_offset_s((double[]){7.1, -0.2, 0.1, 7.3}, 4), 0, 0);
    assert_near(coincidence_common_offset_s((double[]){7.1, -4}, 2), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_pair_up_in_order_though_clocks_and_crystals_differ),
        cmocka_unit_test(other_channels_lengths_and_times_stay_apart),
        cmocka_unit_test(a_clock_that_is_too_far_off_joins_nothing),
        cmocka_unit_test(sites_that_agree_outvote_the_hub),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

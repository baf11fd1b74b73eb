#include "base/bins.h"

#include <glib.h>

#include "support/unit.h"

static void selections_keep_the_promises_of_a_view(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        uint32_t size = (uint32_t)g_rand_int_range(random, 64, 1 << 22);
        struct bins bins = bins_of_fft(size, g_rand_double_range(random, 0, 11e9), 2.4e6);
        uint32_t first = (uint32_t)g_rand_int_range(random, 0, (int)size);
        uint32_t count = (uint32_t)g_rand_int_range(random, 1, (int)(size - first) + 1);
        uint32_t max_bins = (uint32_t)g_rand_int_range(random, 1, 5000);
        struct frequency_range centres = {bins.start_hz + first * bins.bin_hz,
                                          bins.start_hz + (first + count) * bins.bin_hz};

        struct bins_selection selection = bins_select(&bins, centres, max_bins);
        assert_int_equal(selection.first, first);
        assert_int_equal(selection.count, count);
        assert_in_range(selection.merged.count, MIN(count, (max_bins + 1) / 2), max_bins);
        assert_near(selection.merged.start_hz - selection.merged.bin_hz / 2,
                    centres.start_hz - bins.bin_hz / 2, 1e-4);
    }
}

static void wild_ranges_are_cut_or_empty(void **state G_GNUC_UNUSED)
{
    struct bins bins = {.start_hz = 100, .bin_hz = 10, .count = 8};
    assert_int_equal(bins_select(&bins, (struct frequency_range){-1e308, 1e308}, 99).count, 8);
    assert_int_equal(bins_select(&bins, (struct frequency_range){NAN, 130}, 99).count, 3);
    assert_int_equal(bins_select(&bins, (struct frequency_range){0, 100}, 99).count, 0);
    assert_int_equal(bins_select(&bins, (struct frequency_range){180, NAN}, 99).count, 0);
    assert_int_equal(bins_select(&bins, (struct frequency_range){150, 120}, 99).count, 0);

    struct bins_selection between = bins_select(&bins, (struct frequency_range){127, 128}, 99);
    assert_int_equal(between.first, 3);
    assert_int_equal(between.count, 1);
}

static void a_short_last_group_holds_only_its_own_bins(void **state G_GNUC_UNUSED)
{
    struct bins bins = {.start_hz = 0, .bin_hz = 1, .count = 7};
    const float power[] = {99, 1, 2, 6, 3, 5, 99};
    struct bins_selection selection = bins_select(&bins, (struct frequency_range){1, 6}, 2);
    float merged[2];
    bins_merge(&selection, MERGE_MAX, power, merged);
    assert_true(merged[0] == 6 && merged[1] == 5);
    bins_merge(&selection, MERGE_MEAN, power, merged);
    assert_true(merged[0] == 3 && merged[1] == 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selections_keep_the_promises_of_a_view),
        cmocka_unit_test(wild_ranges_are_cut_or_empty),
        cmocka_unit_test(a_short_last_group_holds_only_its_own_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

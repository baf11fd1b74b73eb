#include "plot/axis.h"
#include "plot/levels.h"
#include "plot/spectrogram.h"
#include "support/unit.h"

static void ticks_are_round_and_exact(void **state)
{
    (void)state;
    struct axis axis = axis_make(10489549751, 10489550251, 0, 1000, 150, 1e6);
    assert_int_equal(axis.ticks, 5);
    assert_string_equal(axis_label(&axis, 0).text, "10489.5498");
    assert_near(axis_position_px(&axis, axis_tick(&axis, 2)), 498, 1e-6);

    axis = axis_make(-0.3, 0.3, 600, 0, 90, 1);
    assert_int_equal(axis.ticks, 7);
    assert_string_equal(axis_label(&axis, 3).text, "0.0");
}

static void merging_loses_no_input(void **state)
{
    (void)state;
    for (size_t inputs = 1; inputs < 40; inputs++)
        for (size_t strong = 0; strong < inputs; strong++) {
            float levels[40] = {0}, merged[16] = {0};
            levels[strong] = 1;
            levels_merge(merged, G_N_ELEMENTS(merged), levels, inputs);
            size_t place = (size_t)(((double)strong + 0.5) * 16 / (double)inputs);
            assert_true(merged[place] + merged[MIN(place + 1, 15)] + merged[MAX(place, 1) - 1] >=
                        1);
        }
}

static void a_burst_keeps_its_place_in_a_long_spectrogram(void **state)
{
    (void)state;
    struct spectrogram *spectrogram = spectrogram_create(2);
    for (int i = 0; i < 5000; i++)
        spectrogram_add(spectrogram, (float[]){i == 1234 ? 1 : 1e-6F, 1e-3F});
    struct plot_grid grid = spectrogram_grid(spectrogram, 50);
    assert_in_range(grid.rows, PLOT_ROWS / 2, PLOT_ROWS);
    for (size_t row = 0; row < grid.rows; row++) {
        assert_near(grid.levels_db[2 * row], row == (size_t)(12.34 / grid.row_s) ? 0 : -60, 1e-4);
        assert_near(grid.levels_db[2 * row + 1], -30, 1e-4);
    }
    spectrogram_destroy(spectrogram);
}

static void gaps_and_odd_titles_are_drawn(void **state)
{
    (void)state;
    const float gaps[] = {NAN, NAN};
    g_autofree char *title = g_strnfill(300, '\xff');
    struct plot plot = {.title = title,
                        .subtitle = "",
                        .unit = "dB",
                        .bin_hz = 1,
                        .bins = 2,
                        .mean_db = gaps,
                        .peak_db = gaps,
                        .grid = {.levels_db = gaps, .rows = 1, .columns = 2, .row_s = 1}};
    g_autoptr(GBytes) png = plot_png(&plot, &(struct error){0});
    assert_non_null(png);
    assert_memory_equal(g_bytes_get_data(png, NULL), "\x89PNG", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_and_exact),
        cmocka_unit_test(merging_loses_no_input),
        cmocka_unit_test(a_burst_keeps_its_place_in_a_long_spectrogram),
        cmocka_unit_test(gaps_and_odd_titles_are_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

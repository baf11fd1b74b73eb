#include "features/history/search/steady.h"
#include "support/unit.h"

enum {
    BINS = 4096
};

static const struct bins bins = {98.8e6, 585.9375, BINS};

static void fill_noise(float *power)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int i = 0; i < BINS; i++)
        power[i] = (float)(1e-9 * g_rand_double_range(random, 0.85, 1.15));
}

/* As a Hann window shows it. */
static void add_line(float *power, double frequency_hz, double level)
{
    for (int i = 0; i < BINS; i++) {
        double off = (frequency_hz - bins.start_hz) / bins.bin_hz - i + 1e-7;
        power[i] += (float)(level * pow(sin(G_PI * off) / (G_PI * off * (1 - off * off)), 2));
    }
}

static void assert_signals(const float *power, const double *expected_hz, guint count,
                           double tolerance_hz)
{
    g_autoptr(GArray) signals = steady_signals_find(power, &bins, 200);
    for (guint i = 0; signals->len != count && i < signals->len; i++)
        print_error("%.0f Hz, %.0f Hz wide\n",
                    g_array_index(signals, struct steady_signal, i).frequency_hz,
                    g_array_index(signals, struct steady_signal, i).bandwidth_hz);
    assert_int_equal(signals->len, count);
    for (guint i = 0; i < count; i++)
        assert_near(g_array_index(signals, struct steady_signal, i).frequency_hz, expected_hz[i],
                    tolerance_hz);
}

static void carriers_on_a_raster_stay_apart_and_sidebands_do_not(void **state G_GNUC_UNUSED)
{
    const double carriers_hz[] = {99.1003e6, 99.1128e6, 99.1253e6, 99.5e6, 99.509e6, 100.7001e6};
    const double levels[] = {1e-5, 1e-5, 1e-5, 1e-3, 1e-6, 1e-8};
    float power[BINS];
    fill_noise(power);
    assert_signals(power, NULL, 0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        add_line(power, carriers_hz[i], levels[i]);
    add_line(power, 99.5e6 - 3e3, 5e-5);
    add_line(power, 99.5e6 + 3e3, 5e-5);
    assert_signals(power, carriers_hz, G_N_ELEMENTS(levels), 100);
}

static void a_station_is_one_signal_whatever_tone_it_sends(void **state G_GNUC_UNUSED)
{
    const double tones_hz[][2] = {{1e3, 75e3}, {3e3, 60e3}, {5.5e3, 40e3}, {15e3, 75e3},
                                  {19e3, 7e3}, {1e3, 3e3},  {2.5e3, 6e3}};
    const double stations_hz[] = {99.3002e6, 99.7e6};
    for (size_t i = 0; i < G_N_ELEMENTS(tones_hz); i++) {
        float power[BINS];
        fill_noise(power);
        for (int order = -90; order <= 90; order++) {
            double share = pow(jn(order, tones_hz[i][1] / tones_hz[i][0]), 2);
            for (int station = 0; station < 2 && share > 1e-9; station++)
                add_line(power, stations_hz[station] + order * tones_hz[i][0],
                         share * (station ? 1e-5 : 1e-3));
        }
        assert_signals(power, stations_hz, 2, 500);
    }
}

static void a_passband_with_empty_edges_is_no_signal(void **state G_GNUC_UNUSED)
{
    float power[BINS];
    fill_noise(power);
    for (int i = 0; i < BINS; i++)
        power[i] *= abs(i - BINS / 2) > BINS / 3 ? 0.01F : 1;
    add_line(power, 100.1e6, 1e-7);
    assert_signals(power, (const double[]){100.1e6}, 1, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(carriers_on_a_raster_stay_apart_and_sidebands_do_not),
        cmocka_unit_test(a_station_is_one_signal_whatever_tone_it_sends),
        cmocka_unit_test(a_passband_with_empty_edges_is_no_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

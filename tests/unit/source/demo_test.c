#include "source/demo/synth.h"

#include <complex.h>
#include <glib.h>

#include "support/unit.h"

static int16_t *render(double frequency_hz, double rate_hz, double gain_db, size_t count)
{
    struct source_config config = {
        .frequency_hz = frequency_hz, .sample_rate_hz = rate_hz, .gain_db = gain_db};
    struct demo_synth *synth = demo_synth_create(&config, 0);
    int16_t *samples = g_new(int16_t, 2 * count);
    demo_synth_render(synth, samples, 333);
    demo_synth_render(synth, samples + 2 * 333, count - 333);
    demo_synth_destroy(synth);
    return samples;
}

static double power_at(const int16_t *samples, size_t count, double turns)
{
    double complex sum = 0, phasor = 1;
    double complex step = cexp(-2 * G_PI * I * turns);
    for (size_t i = 0; i < count; i++, phasor *= step)
        sum += (samples[2 * i] + I * samples[2 * i + 1]) * phasor;
    return pow(cabs(sum) / (32768.0 * (double)count), 2);
}

static double rms_dbfs(const int16_t *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < 2 * count; i++)
        sum += pow(samples[i] / 32768.0, 2);
    return 10 * log10(sum / (double)count);
}

static void two_carriers_lie_20_hz_apart_at_any_tuning(void **state)
{
    static const double tunings[][3] = {{100e6, 2.4e6, 30}, {100.06e6, 48e3, 20}};
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(tunings); i++) {
        double rate_hz = tunings[i][1], gain_db = tunings[i][2] - DEMO_AUTOMATIC_GAIN_DB;
        size_t count = (size_t)rate_hz;
        g_autofree int16_t *samples = render(tunings[i][0], rate_hz, tunings[i][2], count);
        double turns = (100.05e6 - tunings[i][0]) / rate_hz;
        assert_near(10 * log10(power_at(samples, count, turns)), gain_db - 44, 0.2);
        assert_near(10 * log10(power_at(samples, count, turns + 20 / rate_hz)), gain_db - 47, 0.2);
        assert_true(10 * log10(power_at(samples, count, turns + 10 / rate_hz)) < gain_db - 70);
    }
}

static void there_is_something_to_see_anywhere(void **state)
{
    static const double frequencies_hz[] = {0, 7.1e6, 433.92e6, 1090e6, 10489550001};
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(frequencies_hz); i++) {
        g_autofree int16_t *samples = render(frequencies_hz[i], 2.4e6, NAN, 50000);
        assert_near(rms_dbfs(samples, 50000), -22, 8); /* the noise alone is -42 */
    }
}

/* Noise that repeated would keep its pattern across bins, however long the average. */
static void noise_averages_down(void **state)
{
    enum {
        SIZE = 1024,
        BINS = 32,
        AVERAGES = 1024
    };
    (void)state;
    g_autofree int16_t *samples = render(100.1e6, 8e3, NAN, SIZE * AVERAGES);
    double sum = 0, squares = 0;
    for (int bin = 0; bin < BINS; bin++) {
        double power = 0;
        for (size_t block = 0; block < AVERAGES; block++)
            power += power_at(samples + 2 * SIZE * block, SIZE, (double)bin / BINS);
        sum += power;
        squares += power * power;
    }
    assert_near(sqrt(squares * BINS / (sum * sum) - 1) * sqrt(AVERAGES), 1, 0.4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_carriers_lie_20_hz_apart_at_any_tuning),
        cmocka_unit_test(there_is_something_to_see_anywhere),
        cmocka_unit_test(noise_averages_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <glib.h>

#include "dsp/dc.h"
#include "support/unit.h"

static void assert_estimate(const struct dc_estimator *estimator, double i, double q, double slack)
{
    float dc[2];
    dc_estimate(estimator, dc);
    assert_near(dc[0], i, slack);
    assert_near(dc[1], q, slack);
}

static void assert_one_sample_reads(enum iq_format format, const void *sample, double i, double q)
{
    struct dc_estimator estimator = dc_start(format, 2.4e6);
    assert_estimate(&estimator, 0, 0, 0);
    dc_add(&estimator, sample, 1);
    assert_estimate(&estimator, i, q, 1e-7);
}

static void each_format_is_right_from_its_first_sample(void **state)
{
    (void)state;
    assert_one_sample_reads(IQ_CU8, (uint8_t[]){255, 127}, 1, -0.5 / 127.5);
    assert_one_sample_reads(IQ_CS8, (int8_t[]){-128, 32}, -1, 0.25);
    assert_one_sample_reads(IQ_CS16, (int16_t[]){16384, -32768}, 0.5, -1);
    assert_one_sample_reads(IQ_CF32, (float[]){0.125F, -3}, 0.125, -3);
}

static void wild_samples_are_left_out(void **state)
{
    (void)state;
    struct dc_estimator estimator = dc_start(IQ_CF32, 1e4);
    dc_add(&estimator, (float[]){NAN, 0}, 1);
    assert_estimate(&estimator, 0, 0, 0);
    dc_add(&estimator, (float[]){0.5F, 0.25F, 1, INFINITY, -3e38F, 0, 0.5F, 0.25F}, 4);
    assert_estimate(&estimator, 0.5, 0.25, 1e-7);
}

static void a_step_is_followed(void **state)
{
    (void)state;
    struct dc_estimator estimator = dc_start(IQ_CS8, 2000);
    for (int i = 0; i < 20000; i++)
        dc_add(&estimator, (int8_t[]){i < 10000 ? 64 : -64, 0}, 1);
    assert_estimate(&estimator, -0.5, 0, 1e-3);
}

/* A plain mean of these samples is off by 8e-5, a centre spike at -82 dBFS. */
static void a_strong_tone_does_not_leak_in(void **state)
{
    (void)state;
    size_t count = 96000;
    g_autofree float *samples = g_new(float, 2 * count);
    for (size_t n = 0; n < count; n++) {
        double angle = 2 * G_PI * 4000.5 * (double)n / (double)count;
        samples[2 * n] = (float)cos(angle);
        samples[2 * n + 1] = (float)sin(angle);
    }
    struct dc_estimator estimator = dc_start(IQ_CF32, 2.4e6);
    dc_add(&estimator, samples, count);
    assert_estimate(&estimator, 0, 0, 3e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_is_right_from_its_first_sample),
        cmocka_unit_test(wild_samples_are_left_out),
        cmocka_unit_test(a_step_is_followed),
        cmocka_unit_test(a_strong_tone_does_not_leak_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <glib.h>

#include "dsp/hop_dc.h"
#include "support/unit.h"

enum {
    SAMPLES = 8192
};

/* The noise of one hop's mean is about 0.0001. */
static const double tolerance = 0.0005;

static void observe(struct hop_dc *estimator, GRand *random, double i, double q, float dc[2])
{
    g_autofree float *samples = g_new(float, 2 * (size_t)SAMPLES);
    for (size_t n = 0; n < SAMPLES; n++) {
        samples[2 * n] = (float)(i + g_rand_double_range(random, -0.015, 0.015));
        samples[2 * n + 1] = (float)(q + g_rand_double_range(random, -0.015, 0.015));
    }
    hop_dc_estimate(estimator, IQ_CF32, samples, SAMPLES, dc);
}

static void a_carrier_at_one_centre_is_not_taken_for_the_offset(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int hops = 2; hops <= 5; hops++) {
        struct hop_dc estimator = {0};
        for (int visit = 0; visit < 60; visit++) {
            double carrier = visit % hops == 1 ? 0.1 : 0, phase = 2.4 * visit;
            float dc[2];
            observe(&estimator, random, 0.02 + carrier * cos(phase), -0.01 + carrier * sin(phase),
                    dc);
            if (visit >= HOP_DC_MEMORY) {
                assert_near(dc[0], 0.02, tolerance);
                assert_near(dc[1], -0.01, tolerance);
            }
        }
    }
}

static void an_offset_that_changes_with_the_tuning_is_followed(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int hops = 2; hops <= 20; hops++) {
        struct hop_dc estimator = {0};
        for (int visit = 0; visit < 45; visit++) {
            double i = 0.004 * (visit % hops), q = -0.003 * (visit % hops);
            float dc[2];
            observe(&estimator, random, i, q, dc);
            if (visit >= HOP_DC_MEMORY) {
                assert_near(dc[0], i, tolerance);
                assert_near(dc[1], q, tolerance);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_carrier_at_one_centre_is_not_taken_for_the_offset),
        cmocka_unit_test(an_offset_that_changes_with_the_tuning_is_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

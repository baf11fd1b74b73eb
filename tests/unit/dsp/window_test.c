#include <glib.h>

#include "dsp/window.h"
#include "support/unit.h"

static void windows_are_periodic_and_sum_to_one(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {64, 65, 511, 2400, 100003};
    for (enum window_kind kind = 0; window_names[kind]; kind++)
        for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++) {
            g_autofree double *window = window_create(kind, sizes[s]);
            double sum = 0, squares = 0;
            for (uint32_t i = 0; i < sizes[s]; i++) {
                sum += window[i];
                squares += window[i] * window[i];
            }
            assert_near(sum, 1, 1e-10);
            assert_near(squares * sizes[s], window_noise_bins(kind), 1e-10);
        }
}

static void hann_is_exact_at_the_largest_size(void **state)
{
    (void)state;
    g_autofree double *window = window_create(WINDOW_HANN, FFT_SIZE_MAX);
    for (uint32_t i = 0; i < FFT_SIZE_MAX; i += 997)
        assert_near(window[i] * FFT_SIZE_MAX, 1 - cos(2 * G_PI * i / FFT_SIZE_MAX), 1e-14);
}

static void noise_bandwidths_are_the_known_ones(void **state)
{
    (void)state;
    assert_near(window_noise_bins(WINDOW_RECT), 1, 0);
    assert_near(window_noise_bins(WINDOW_HANN), 1.5, 1e-12);
    assert_near(window_noise_bins(WINDOW_HAMMING), 1.3628, 1e-4);
    assert_near(window_noise_bins(WINDOW_BLACKMAN_HARRIS), 2.0044, 1e-4);
    assert_near(window_noise_bins(WINDOW_FLATTOP), 3.7702, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_are_periodic_and_sum_to_one),
        cmocka_unit_test(hann_is_exact_at_the_largest_size),
        cmocka_unit_test(noise_bandwidths_are_the_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <complex.h>
#include <glib.h>

#include "dsp/self_test.h"
#include "dsp/window.h"
#include "support/unit.h"

/* The test signal's spectrum, from 8-bit samples by a direct DFT. */
static float *right_traces(const struct analysis *analysis)
{
    size_t size = analysis->fft_size;
    g_autofree uint8_t *bytes = g_malloc(2 * size);
    g_autofree double *window = window_create(analysis->window, analysis->fft_size);
    self_test_signal(analysis->fft_size, IQ_CU8, bytes, size);
    float *traces = g_new(float, 2 * size);
    for (size_t bin = 0; bin < size; bin++) {
        double complex turn = cexp(-2 * G_PI * I * (double)bin / (double)size), phasor = 1, sum = 0;
        for (size_t n = 0; n < size; n++, phasor *= turn)
            sum += phasor * window[n] * (bytes[2 * n] - 127.5 + I * (bytes[2 * n + 1] - 127.5));
        size_t place = (bin + size / 2) % size;
        traces[place] = traces[size + place] = (float)pow(cabs(sum) / 127.5, 2);
    }
    return traces;
}

static void a_right_spectrum_passes_at_any_size(void **state)
{
    (void)state;
    for (enum window_kind window = 0; window_names[window]; window++)
        for (uint32_t size = FFT_SIZE_MIN; size < 1500; size += size < 200 ? 1 : 400) {
            struct analysis analysis = {.fft_size = size, .window = window};
            g_autofree float *traces = right_traces(&analysis);
            struct error err;
            if (!self_test_check("test", &analysis, traces, 1, &err))
                fail_msg("%s: %s", window_names[window], err.text);
        }
}

static void any_wrong_bin_fails(void **state)
{
    (void)state;
    struct analysis analysis = {.fft_size = 256};
    g_autofree float *traces = right_traces(&analysis);
    struct error err;
    for (uint32_t i = 0; i < 2 * analysis.fft_size; i++) {
        float right = traces[i];
        const float wrongs[] = {NAN, INFINITY, -1, right * 1.1F + 1e-4F};
        for (size_t w = 0; w < G_N_ELEMENTS(wrongs); w++) {
            traces[i] = wrongs[w];
            assert_false(self_test_check("test", &analysis, traces, 1, &err));
        }
        traces[i] = right;
    }
    analysis.swap_iq = true;
    assert_false(self_test_check("test", &analysis, traces, 1, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_spectrum_passes_at_any_size),
        cmocka_unit_test(any_wrong_bin_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

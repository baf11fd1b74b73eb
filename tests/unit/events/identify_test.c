#include "features/events/identify/identify.h"

#include "base/json.h"
#include "features/events/identify/numeric.h"
#include "support/unit.h"

enum {
    COUNT = 20000
};

static struct identify_input whole_of(const float complex *samples)
{
    return (struct identify_input){samples, COUNT, 100e3, 433e6, 433.01e6, 20e3, 0, COUNT / 100e3};
}

/* Random bits at 2430 baud, 5 kHz to either side of +10.3 kHz, and a neighbour at -25 kHz. */
static float complex *fsk_beside_a_carrier(float scale)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    float complex *samples = g_new(float complex, COUNT);
    double phase = 0, tone_hz = 0;
    for (int i = 0, symbol = -1; i < COUNT; i++) {
        if ((int)(i * 0.0243) > symbol) {
            symbol++;
            tone_hz = g_rand_boolean(random) ? 15.3e3 : 5.3e3;
        }
        phase += 2 * G_PI * tone_hz / 100e3;
        samples[i] = scale * (phasor(phase) + 10 * phasor(-G_PI / 2 * i));
    }
    return samples;
}

static void a_stronger_neighbour_and_the_scale_do_not_matter(void **state)
{
    static const float scales[] = {1e-6F, 1, 3e4F};
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(scales); i++) {
        g_autofree float complex *samples = fsk_beside_a_carrier(scales[i]);
        struct identify_input input = whole_of(samples);
        struct findings findings = identify(&input);
        assert_int_equal(findings.modulation, MODULATION_FSK);
        assert_near(findings.symbol_rate_hz, 2430, 2);
        assert_near(findings.deviation_hz, 5000, 50);
        assert_near(findings.carrier_hz, 433010300, 20);
    }
}

static void samples_that_are_no_signal_are_unknown(void **state)
{
    static const float values[] = {0, NAN, INFINITY, 1e30F};
    (void)state;
    g_autofree float complex *samples = g_new(float complex, COUNT);
    for (size_t k = 0; k < G_N_ELEMENTS(values); k++) {
        for (int i = 0; i < COUNT; i++)
            samples[i] = values[k];
        struct identify_input input = whole_of(samples);
        assert_int_equal(identify(&input).modulation, MODULATION_UNKNOWN);
    }
}

/* The sanitizers watch the many indices. */
static void any_length_and_band_gives_finite_findings(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree float complex *source = fsk_beside_a_carrier(1);
    for (int trial = 0; trial < 400; trial++) {
        size_t count = (size_t)exp(g_rand_double_range(random, 0, log(COUNT / 2.0)));
        size_t keying = (size_t)exp(g_rand_double_range(random, 0, 9));
        g_autofree float complex *samples = g_new(float complex, count);
        for (size_t i = 0; i < count; i++)
            samples[i] = i / keying % (2 + (size_t)trial % 5) ? 0 : source[i];
        struct identify_input input = {
            samples, count, exp(g_rand_double_range(random, 7, 17)), 0, 0, 0, 0, 0};
        input.frequency_hz = g_rand_double_range(random, -0.6, 0.6) * input.sample_rate_hz;
        input.bandwidth_hz = exp(g_rand_double_range(random, -5, 1)) * input.sample_rate_hz;
        input.start_s =
            g_rand_double_range(random, -0.3, 0.4) * (double)count / input.sample_rate_hz;
        input.duration_s = g_rand_double_range(random, 0, 2) * (double)count / input.sample_rate_hz;
        struct findings findings = identify(&input);
        assert_int_not_equal(findings.modulation, MODULATION_NONE);
        assert_true(isfinite(findings.carrier_hz));
        assert_true(findings.symbol_rate_hz >= 0 && findings.symbol_rate_hz < input.sample_rate_hz);
        assert_true(findings.deviation_hz >= 0 && findings.deviation_hz < input.sample_rate_hz);
    }
}

static void the_small_fft_agrees_with_the_definition(void **state)
{
    (void)state;
    g_autofree float complex *samples = fsk_beside_a_carrier(1);
    for (size_t size = 4; size <= SMALL_FFT_MAX; size *= 2) {
        g_autofree float complex *bins = g_memdup2(samples, size * sizeof *samples);
        small_fft(bins, size);
        for (size_t bin = 0; bin < size; bin += size / 32 + 1) {
            double complex sum = 0;
            for (size_t i = 0; i < size; i++)
                sum += samples[i] * cexp(-2 * G_PI * I * (double)(bin * i) / (double)size);
            assert_near(cabs(sum - bins[bin]), 0, 1e-5 * (double)size);
        }
    }
}

static void findings_survive_json(void **state)
{
    (void)state;
    struct findings findings = {
        .modulation = MODULATION_OOK,
        .coding = CODING_PPM,
        .carrier_hz = -1234,
        .gap_width_count = 2,
        .gap_widths_s = {1e-3F, 2e-3F},
        .flex = "n=device,m=OOK_PPM,s=99.5",
    };
    g_autoptr(cJSON) first = cJSON_CreateObject(), second = cJSON_CreateObject();
    findings_add_to_json(&findings, first);
    struct findings back = findings_from_json(first);
    findings_add_to_json(&back, second);
    assert_true(cJSON_Compare(first, second, true));
    assert_string_equal(back.flex, findings.flex);
    assert_true(cJSON_IsNull(cJSON_GetObjectItem(first, "pulse_widths_s")));
}

static void malformed_findings_become_zero(void **state)
{
    (void)state;
    g_autoptr(cJSON) json = cJSON_Parse(
        "{\"modulation\": \"qam\", \"levels\": 1e9, \"symbol_rate_hz\": \"fast\", "
        "\"gap_widths_s\": [-1, null, 1, 2, 3, 4, 5, 6, 7], \"rtl_433_flex\": \"n=a; ls\"}");
    struct findings findings = findings_from_json(json);
    assert_int_equal(findings.modulation + findings.levels, 0);
    assert_true(findings.symbol_rate_hz == 0 && findings.gap_widths_s[0] == 1);
    assert_int_equal(findings.gap_width_count, FINDINGS_MAX_WIDTHS);
    assert_string_equal(findings.flex, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stronger_neighbour_and_the_scale_do_not_matter),
        cmocka_unit_test(samples_that_are_no_signal_are_unknown),
        cmocka_unit_test(any_length_and_band_gives_finite_findings),
        cmocka_unit_test(the_small_fft_agrees_with_the_definition),
        cmocka_unit_test(findings_survive_json),
        cmocka_unit_test(malformed_findings_become_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "dsp/channel_cut.h"
#include "unit/dsp/device.h"
#include "unit/dsp/signals.h"

static struct channel_cutter *cutter;

static int setup(void **state)
{
    struct error err;
    return open_device(state) == 0 && (cutter = channel_cutter_create(*state, &err)) ? 0 : -1;
}

static int teardown(void **state)
{
    channel_cutter_destroy(cutter);
    return close_device(state);
}

/* Cuts a carrier of amplitude 1, which comes in pieces of odd lengths. */
static GArray *cut_carrier(struct channel_cut_config config, double carrier_hz, size_t lead,
                           size_t count)
{
    config.format = IQ_CF32;
    g_autofree float complex *input = g_new(float complex, lead + count);
    double complex value = 1, step = phasor(carrier_hz / config.input_rate_hz);
    for (size_t i = 0; i < lead + count; i++, value *= step)
        input[i] = (float complex)(config.swap_iq ? I * conj(value) : value);
    struct channel_cut *cut = channel_cut_create(cutter, &config);
    channel_cut_set_lead(cut, lead);
    GArray *output = g_array_new(false, false, sizeof(float complex));
    struct error err;
    for (size_t done = 0, size = 1; done < lead + count; done += size) {
        size = MIN(size * 3 % 40009, lead + count - done);
        assert_true(channel_cut_push(cut, input + done, size, output, &err));
    }
    assert_true(channel_cut_finish(cut, output, &err));
    channel_cut_destroy(cut);
    assert_int_equal(output->len, ceil((double)count * config.rate_hz / config.input_rate_hz));
    return output;
}

/* The largest error, in dB, against a carrier of that gain with its true frequency and phase. */
static double error_db(struct channel_cut_config config, double carrier_hz, double gain)
{
    size_t reach = channel_cut_reach(&config), count = 50001 + 2 * reach;
    g_autoptr(GArray) output = cut_carrier(config, carrier_hz, reach, count + reach);
    double worst = 1e-12;
    for (size_t i = 0; i < (size_t)((double)count * config.rate_hz / config.input_rate_hz); i++) {
        double time_s = (double)reach / config.input_rate_hz + (double)i / config.rate_hz;
        worst = fmax(worst, cabs(g_array_index(output, float complex, i) -
                                 gain * phasor((carrier_hz - config.offset_hz) * time_s)));
    }
    return to_db(worst * worst);
}

/* From no decimation to three stages of it, and up as well as down. */
static const struct channel_cut_config configs[] = {
    {.input_rate_hz = 2.4e6, .offset_hz = -712345.6, .rate_hz = 250e3},
    {.input_rate_hz = 2400000.1, .offset_hz = 301234, .rate_hz = 1024e3, .swap_iq = true},
    {.input_rate_hz = 2.048e6, .offset_hz = 77, .rate_hz = 250e3},
    {.input_rate_hz = 2.4e6, .offset_hz = 1012345, .bandwidth_hz = 40e3, .rate_hz = 250e3},
    {.input_rate_hz = 2.4e6, .offset_hz = 5432.1, .bandwidth_hz = 9e3, .rate_hz = 11250},
    {.input_rate_hz = 1e6, .offset_hz = -123456, .bandwidth_hz = 500, .rate_hz = 8e3},
    {.input_rate_hz = 48e3, .offset_hz = 1234, .bandwidth_hz = 30e3, .rate_hz = 250e3},
};

static void the_band_keeps_its_level_frequency_phase_and_time(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++) {
        double centre_hz = configs[i].offset_hz, width_hz = channel_cut_bandwidth_hz(&configs[i]);
        assert_true(error_db(configs[i], centre_hz + 0.1234 * width_hz, 1) < -60);
        assert_true(error_db(configs[i], centre_hz - width_hz / 2, 1) < -49); /* 0.03 dB */
        assert_true(error_db(configs[i], centre_hz + width_hz / 2, 1) < -49);
    }
}

static void nothing_gets_in_from_outside_the_band(void **state G_GNUC_UNUSED)
{
    const double widths[] = {-0.625, 0.625, 0.71, -1.3, 7.7, -29};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(widths); k++) {
            double hz = configs[i].offset_hz + widths[k] * channel_cut_bandwidth_hz(&configs[i]);
            if (fabs(hz) < configs[i].input_rate_hz / 2)
                assert_true(error_db(configs[i], hz, 0) < -75);
        }
}

static void the_far_end_of_the_input_does_not_wrap_round(void **state G_GNUC_UNUSED)
{
    struct channel_cut_config config = {
        .input_rate_hz = 2.4e6, .offset_hz = 1.17e6, .rate_hz = 250e3};
    assert_true(error_db(config, 1.18e6, 1) < -49);
    assert_true(error_db(config, -1.19e6, 0) < -75);
    config.offset_hz = 5e6;
    assert_true(error_db(config, 0.2e6, 0) < -75);
}

/* The last samples are not lost, wherever in a window the input ends. */
static void any_length_comes_out_whole(void **state G_GNUC_UNUSED)
{
    const size_t counts[] = {0, 1, 4000, 13311, 14336, 15359, 15360, 114688, 122879, 122881};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        struct channel_cut_config config = {
            .input_rate_hz = 2.4e6, .offset_hz = 1e5, .bandwidth_hz = 50e3, .rate_hz = 240e3};
        g_autoptr(GArray) output = cut_carrier(config, 1e5, 0, counts[i]);
        for (size_t k = 150; k + 150 < output->len; k++)
            assert_true(cabsf(g_array_index(output, float complex, k) - 1) < 0.01);
        if (counts[i] > 1)
            assert_true(fabsf(cabsf(g_array_index(output, float complex, output->len - 1)) - 0.6F) <
                        0.15);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_band_keeps_its_level_frequency_phase_and_time),
        cmocka_unit_test(nothing_gets_in_from_outside_the_band),
        cmocka_unit_test(the_far_end_of_the_input_does_not_wrap_round),
        cmocka_unit_test(any_length_comes_out_whole),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}

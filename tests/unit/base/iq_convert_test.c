#include "support/unit.h"

#include <glib.h>

#include "base/iq_convert.h"

/* In each format: the lowest value, the highest, then minus and plus half of full scale. */
static const uint8_t cu8[] = {0, 255, 64, 191};
static const int8_t cs8[] = {-128, 127, -64, 63};
static const int16_t cs16[] = {-32768, 32767, -16384, 16383};
static const float cf32[] = {-1, 1, -0.5F, 0.499F};
static const void *const samples[] = {
    [IQ_CU8] = cu8, [IQ_CS8] = cs8, [IQ_CS16] = cs16, [IQ_CF32] = cf32};

static void every_format_has_the_same_scale(void **state G_GNUC_UNUSED)
{
    for (enum iq_format format = IQ_CU8; format <= IQ_CF32; format++) {
        float values[4];
        uint8_t bytes[4];
        iq_to_float(format, samples[format], 2, 10, values);
        iq_to_cu8(format, samples[format], 2, bytes);
        for (int i = 0; i < 4; i++)
            assert_near(values[i], cf32[i], 1.0 / 127);
        assert_memory_equal(bytes, cu8, sizeof cu8);
    }
}

static void only_the_limits_count_as_clipping(void **state G_GNUC_UNUSED)
{
    for (enum iq_format format = IQ_CU8; format <= IQ_CF32; format++) {
        const char *bytes = samples[format];
        assert_true(iq_peak(format, bytes, 1) == 1);
        assert_false(iq_peak(format, bytes + iq_sample_bytes(format), 1) == 1);
        assert_near(iq_peak(format, bytes + iq_sample_bytes(format), 1),
                    fmaxf(fabsf(cf32[2]), fabsf(cf32[3])), 0.01);
    }
}

static void a_swap_exchanges_the_halves_of_each_sample(void **state G_GNUC_UNUSED)
{
    for (enum iq_format format = IQ_CU8; format <= IQ_CF32; format++) {
        size_t half = iq_sample_bytes(format) / 2;
        g_autofree char *swapped = g_memdup2(samples[format], 4 * half);
        iq_swap(format, swapped, 2);
        for (size_t i = 0; i < 4; i++)
            assert_memory_equal(swapped + i * half, (const char *)samples[format] + (i ^ 1) * half,
                                half);
    }
}

static void wild_floats_become_zero_or_clip(void **state G_GNUC_UNUSED)
{
    const float wild[] = {NAN, INFINITY, -11, 9};
    float values[4];
    uint8_t bytes[4];
    iq_to_float(IQ_CF32, wild, 2, 10, values);
    iq_to_cu8(IQ_CF32, wild, 2, bytes);
    assert_memory_equal(values, ((float[]){0, 0, 0, 9}), sizeof values);
    assert_memory_equal(bytes, ((uint8_t[]){128, 255, 0, 255}), sizeof bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_has_the_same_scale),
        cmocka_unit_test(only_the_limits_count_as_clipping),
        cmocka_unit_test(a_swap_exchanges_the_halves_of_each_sample),
        cmocka_unit_test(wild_floats_become_zero_or_clip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

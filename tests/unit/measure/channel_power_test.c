#include "dsp/window.h"
#include "features/measure/band_meter.h"
#include "features/measure/channel_power.h"
#include "unit/dsp/signals.h"

enum {
    BINS = 128
};

static const struct bins bins = {1e6, 250, BINS};

static void a_carrier_has_its_power_wherever_it_falls_in_any_window(void **state G_GNUC_UNUSED)
{
    for (enum window_kind kind = 0; window_names[kind]; kind++)
        for (int tenths = 0; tenths <= 5; tenths++) {
            g_autofree double *window = window_create(kind, BINS);
            float power[BINS];
            for (int bin = 0; bin < BINS; bin++) {
                double complex sum = 0;
                for (int n = 0; n < BINS; n++)
                    sum += 0.3 * window[n] * phasor((50 + tenths / 10.0 - bin) * n / BINS);
                power[bin] = (float)creal(sum * conj(sum));
            }
            assert_near(channel_power(&bins, power, window_noise_bins(kind) * bins.bin_hz), 0.09,
                        1e-6);
        }
}

static void the_occupied_band_is_found_within_bins(void **state G_GNUC_UNUSED)
{
    /* 40 units: 10 in bins 20 to 29, and 30 in bins 30 to 39. */
    float power[BINS] = {0};
    for (int bin = 20; bin < 40; bin++)
        power[bin] = bin < 30 ? 1 : 3;
    struct frequency_range range = channel_occupied(&bins, power, 0.87);
    assert_near(range.start_hz, 1e6 + (19.5 + 2.6) * 250, 0.01);
    assert_near(range.stop_hz, 1e6 + (39.5 - 2.6 / 3) * 250, 0.01);
}

/* Frames of 0.25 s in which every bin has that power. */
static void add_frames(struct band_meter *meter, uint64_t generation, float power, double start_s,
                       int count)
{
    struct frame *frame = frame_new_traces(&(struct frame_info){
        .generation = generation, .duration_s = 0.25, .noise_bandwidth_hz = 375, .bins = bins});
    for (int bin = 0; bin < BINS; bin++)
        frame->mean[bin] = power;
    for (int i = 0; i < count; i++)
        band_meter_add(meter, frame, start_s + 0.25 * i);
    frame_unref(frame);
}

static void a_band_meter_keeps_a_mean_for_10_s_and_a_maximum_for_60(void **state G_GNUC_UNUSED)
{
    /* 15 bins, which are 10 noise bandwidths. */
    struct band_meter meter = {.range = {1.0001e6, 1.0038e6}};
    struct band_reading reading;
    add_frames(&meter, 1, 41, 1000, 1);
    add_frames(&meter, 1, 1, 1000.25, 39);
    assert_true(band_meter_read(&meter, 1009.9, &reading));
    assert_near(reading.mean_power, 20, 1e-6);
    add_frames(&meter, 1, 1, 1010, 200);
    assert_true(band_meter_read(&meter, 1059.9, &reading));
    assert_near(reading.mean_power, 10, 1e-6);
    assert_near(reading.max_power, 410, 1e-6);
    assert_true(band_meter_read(&meter, 1060.1, &reading));
    assert_near(reading.max_power, 10, 1e-6);
    assert_false(band_meter_read(&meter, 1070, &reading));
}

static void a_band_meter_ignores_other_settings_and_partial_bands(void **state G_GNUC_UNUSED)
{
    struct band_meter meter = {.range = {1.0001e6, 1.0038e6}},
                      beyond = {.range = {0.999e6, 1.01e6}};
    struct band_reading reading;
    add_frames(&meter, 1, 100, 1000, 4);
    add_frames(&meter, 2, 1, 1001, 4);
    assert_true(band_meter_read(&meter, 1002, &reading));
    assert_near(reading.max_power, 10, 1e-6);
    add_frames(&beyond, 1, 1, 1000, 4);
    assert_false(band_meter_read(&beyond, 1001, &reading));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_carrier_has_its_power_wherever_it_falls_in_any_window),
        cmocka_unit_test(the_occupied_band_is_found_within_bins),
        cmocka_unit_test(a_band_meter_keeps_a_mean_for_10_s_and_a_maximum_for_60),
        cmocka_unit_test(a_band_meter_ignores_other_settings_and_partial_bands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

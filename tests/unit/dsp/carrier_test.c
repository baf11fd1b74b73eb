#include "dsp/carrier.h"
#include "dsp/window.h"
#include "unit/dsp/signals.h"

enum {
    SIZE = 128,
    MIDDLE = 64,
};

/* A tone of power 0.01 at `position`, and of some width, in noise of that power in each bin. */
struct scene {
    enum window_kind window;
    double position, width_bins, noise;
    unsigned ffts;
};

static struct frame *analyse(struct scene scene, GRand *random)
{
    double noise_bins = window_noise_bins(scene.window);
    struct frame *frame = frame_new_traces(&(struct frame_info){
        .ffts = scene.ffts, .noise_bandwidth_hz = noise_bins, .bins = {0, 1, SIZE}});
    g_autofree double *window = window_create(scene.window, SIZE);
    double complex twiddles[SIZE], samples[SIZE];
    for (int i = 0; i < SIZE; i++) {
        twiddles[i] = phasor(-(double)i / SIZE);
        frame->mean[i] = 0;
    }
    for (unsigned fft = 0; fft < scene.ffts; fft++) {
        double position = scene.position + scene.width_bins * ((fft + 0.5) / scene.ffts - 0.5);
        for (int i = 0; i < SIZE; i++)
            samples[i] =
                window[i] * (0.1 * phasor(position * i / SIZE) +
                             sqrt(scene.noise * SIZE / noise_bins) * complex_noise(random));
        for (int bin = 0; bin < SIZE; bin++) {
            double complex sum = 0;
            for (int i = 0; i < SIZE; i++)
                sum += samples[i] * twiddles[bin * i % SIZE];
            frame->mean[bin] += (float)(creal(sum * conj(sum)) / scene.ffts);
        }
    }
    return frame;
}

static struct carrier strongest(struct scene scene, GRand *random)
{
    struct frame *frame = analyse(scene, random);
    uint32_t top = 0;
    for (uint32_t bin = 0; bin < SIZE; bin++)
        top = frame->mean[bin] > frame->mean[top] ? bin : top;
    struct carrier carrier = carrier_estimate(&frame->info, frame->mean, top);
    assert_true(carrier.is_carrier || carrier.power == frame->mean[top]);
    frame_unref(frame);
    return carrier;
}

static void a_carrier_reads_its_own_level_wherever_it_falls(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (enum window_kind window = 0; window_names[window]; window++) {
        for (int step = -14; step <= 14; step++) {
            double position = MIDDLE + step * 0.037;
            struct carrier carrier =
                strongest((struct scene){window, position, 0, 1e-6, 47}, random);
            assert_true(carrier.is_carrier);
            assert_near(to_db(carrier.power), -20, 0.05);
            assert_near(carrier.frequency_hz, position, 0.02);
        }
    }
}

static void a_weak_carrier_is_read_without_its_noise(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (enum window_kind window = 0; window_names[window]; window++) {
        struct carrier carrier = strongest((struct scene){window, 64.3, 0, 0.001, 6000}, random);
        assert_near(to_db(carrier.power), -20, 0.1);
        assert_near(carrier.frequency_hz, 64.3, 0.05);
    }
}

static void noise_and_wide_signals_are_no_carriers(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (enum window_kind window = 0; window_names[window]; window++) {
        for (unsigned i = 0; i < 100; i++)
            assert_false(strongest((struct scene){window, 0, 0, 1, 1 + i % 4}, random).is_carrier);
        for (int width = 3; width < 100; width *= 2)
            assert_false(
                strongest((struct scene){window, 64.3, width, 1e-6, 200}, random).is_carrier);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_carrier_reads_its_own_level_wherever_it_falls),
        cmocka_unit_test(a_weak_carrier_is_read_without_its_noise),
        cmocka_unit_test(noise_and_wide_signals_are_no_carriers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

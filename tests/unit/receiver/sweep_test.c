#include <glib.h>

#include "receiver/sweep/plan.h"
#include "receiver/sweep/stitcher.h"
#include "support/unit.h"

#define RATE_HZ 2.88e6
#define HOP_PERIOD_S 0.03

static struct spectrum_params params_for(struct sweep_span span, double crop, double fps)
{
    struct receiver_settings settings = {
        .sample_rate_hz = RATE_HZ, .overlap = 0.5, .fps = fps, .sweep = span, .sweep_crop = crop};
    struct sweep_plan plan;
    struct error err;
    assert_true(sweep_plan_make(&settings, &plan, &err));
    return (struct spectrum_params){.analysis.fft_size = plan.fft_size,
                                    .fps = fps,
                                    .is_sweeping = true,
                                    .hops = plan.hops,
                                    .ffts_per_hop = plan.ffts_per_hop};
}

static struct frame_info hop_info(const struct spectrum_params *params, uint32_t visit)
{
    double frequency_hz = hops_frequency_hz(&params->hops, visit % params->hops.count);
    return (struct frame_info){.ffts = params->ffts_per_hop,
                               .time_s = visit * HOP_PERIOD_S,
                               .duration_s = HOP_PERIOD_S,
                               .sample_rate_hz = RATE_HZ,
                               .bins =
                                   bins_of_fft(params->analysis.fft_size, frequency_hz, RATE_HZ)};
}

/* Each bin's mean is its own place in the sweep, and its peak its distance from the hop's centre.
 */
static struct frame *add_ramp(struct stitcher *stitcher, const struct spectrum_params *params,
                              const struct frame_info *info)
{
    const struct bins *bins = &info->bins;
    g_autofree float *mean = g_new(float, bins->count);
    g_autofree float *peak = g_new(float, bins->count);
    double first = round((bins->start_hz - params->hops.bins.start_hz) / bins->bin_hz);
    for (uint32_t i = 0; i < bins->count; i++) {
        mean[i] = (float)(first + i);
        peak[i] = fabsf((float)i - (float)bins->count / 2);
    }
    bool is_first =
        hops_find(&params->hops, bins->start_hz + bins->count / 2.0 * bins->bin_hz) == 0;
    return stitcher_add(stitcher, info, is_first ? HOP_STARTS_FIRST_SWEEP : HOP_WITHIN_SWEEP, mean,
                        peak);
}

static struct frame *visit(struct stitcher *stitcher, const struct spectrum_params *params,
                           uint32_t from, uint32_t until)
{
    struct frame *frame = NULL;
    for (uint32_t i = from; i < until; i++) {
        assert_null(frame);
        struct frame_info info = hop_info(params, i);
        frame = add_ramp(stitcher, params, &info);
    }
    return frame;
}

static void any_span_is_covered_once_by_the_middles_of_its_hops(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        double start_hz = g_rand_double_range(random, 0, 6e9);
        struct sweep_span span = {start_hz, start_hz + pow(10, g_rand_double_range(random, 2, 8)),
                                  pow(10, g_rand_double_range(random, 3.5, 6.5))};
        double crop = g_rand_double_range(random, 0, 0.9);
        struct spectrum_params params = params_for(span, crop, 1000);
        struct stitcher *stitcher = stitcher_create(&params);
        struct frame *frame = visit(stitcher, &params, 0, params.hops.count);

        const struct bins *bins = &frame->info.bins;
        assert_true(bins->start_hz == span.start_hz && bins->bin_hz <= span.bin_hz);
        assert_near(bins->start_hz + (bins->count - 0.5) * bins->bin_hz, span.stop_hz,
                    0.501 * bins->bin_hz);
        assert_near(frame->info.duration_s, params.hops.count * HOP_PERIOD_S, 1e-9);
        for (uint32_t i = 0; i < bins->count; i++) {
            assert_true(frame->mean[i] == (float)i);
            assert_true(frame->peak[i] <= params.analysis.fft_size * (1 - crop) / 2);
        }
        frame_unref(frame);
        stitcher_destroy(stitcher);
    }
}

static void a_sweep_that_lacks_a_hop_is_not_shown(void **state)
{
    (void)state;
    struct spectrum_params params = params_for((struct sweep_span){100e6, 108e6, 10e3}, 0.25, 25);
    assert_int_equal(params.hops.count, 4);
    struct stitcher *stitcher = stitcher_create(&params);
    assert_null(visit(stitcher, &params, 1, 4));

    assert_null(visit(stitcher, &params, 4, 6));
    stitcher_break(stitcher);
    assert_null(visit(stitcher, &params, 7, 8));

    assert_null(visit(stitcher, &params, 8, 10));
    struct frame_info cut_short = hop_info(&params, 10);
    cut_short.ffts--;
    cut_short.flags = FRAME_SAMPLES_LOST;
    assert_null(add_ramp(stitcher, &params, &cut_short));
    assert_null(visit(stitcher, &params, 11, 14));

    struct frame *frame = visit(stitcher, &params, 16, 20);
    assert_near(frame->info.time_s, 16 * HOP_PERIOD_S, 1e-9);
    assert_int_equal(frame->info.flags, FRAME_SAMPLES_LOST);
    assert_int_equal(stitcher_progress(stitcher).sweeps, 1);
    frame_unref(frame);
    stitcher_destroy(stitcher);
}

static void quick_sweeps_are_merged_to_the_frame_rate(void **state)
{
    (void)state;
    struct spectrum_params params = params_for((struct sweep_span){100e6, 108e6, 10e3}, 0.25, 3);
    struct stitcher *stitcher = stitcher_create(&params);
    struct frame *frame = visit(stitcher, &params, 0, 12);
    assert_int_equal(frame->info.ffts, 3 * params.ffts_per_hop);
    assert_near(frame->info.duration_s, 12 * HOP_PERIOD_S, 1e-9);
    assert_near(frame->mean[1000], 1000, 1e-3);
    assert_near(stitcher_progress(stitcher).revisit_s, 4 * HOP_PERIOD_S, 1e-9);
    frame_unref(frame);
    stitcher_destroy(stitcher);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_span_is_covered_once_by_the_middles_of_its_hops),
        cmocka_unit_test(a_sweep_that_lacks_a_hop_is_not_shown),
        cmocka_unit_test(quick_sweeps_are_merged_to_the_frame_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

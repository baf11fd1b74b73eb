#include <glib.h>

#include "dsp/frame_sum.h"
#include "features/measure/peaks.h"
#include "support/unit.h"

static void the_floor_is_the_median(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    float power[301];
    for (uint32_t count = 1; count <= G_N_ELEMENTS(power); count++) {
        power[count - 1] = count % 7 ? powf(10, (float)g_rand_double_range(random, -20, 3)) : 0;
        float floor = peaks_floor(power, count);
        uint32_t below = 0, up_to = 0;
        for (uint32_t i = 0; i < count; i++) {
            below += power[i] < floor;
            up_to += power[i] <= floor;
        }
        assert_true(below <= count / 2 && count / 2 < up_to);
    }
}

static void ripple_on_a_signal_is_one_peak(void **state G_GNUC_UNUSED)
{
    const float power[] = {50, 1, 3, 1, 90, 40, 100, 60, 95, 2, 20, 20, 1, 70};
    uint32_t found[8];
    assert_int_equal(peaks_find(power, G_N_ELEMENTS(power), 1, found, 8), 4);
    assert_memory_equal(found, ((uint32_t[]){6, 13, 0, 10}), 4 * sizeof *found);
    assert_int_equal(peaks_find(power, G_N_ELEMENTS(power), 1, found, 2), 2);
    assert_memory_equal(found, ((uint32_t[]){6, 13}), 2 * sizeof *found);
    assert_int_equal(peaks_find(power, G_N_ELEMENTS(power), 1, found, 0), 0);
}

static void a_day_of_frames_keeps_a_millionth(void **state G_GNUC_UNUSED)
{
    struct frame *frame =
        frame_new_traces(&(struct frame_info){.ffts = 47, .duration_s = 0.04, .bins.count = 2});
    frame->mean[0] = frame->peak[0] = 0.1F;
    frame->mean[1] = frame->peak[1] = 0.1000001F;
    struct frame_sum integration = {0};
    for (int count = 0; count < 25 * 86400; count++)
        frame_sum_add(&integration, frame);

    struct frame *result = frame_sum_result(&integration);
    assert_near(result->info.duration_s, 86400, 0.001);
    assert_true(result->mean[0] == frame->mean[0] && result->mean[1] == frame->mean[1]);
    frame_unref(result);
    frame_unref(frame);
    frame_sum_clear(&integration);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_floor_is_the_median),
        cmocka_unit_test(ripple_on_a_signal_is_one_peak),
        cmocka_unit_test(a_day_of_frames_keeps_a_millionth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

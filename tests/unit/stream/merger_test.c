#include <glib.h>

#include "features/stream/merger.h"
#include "support/unit.h"

enum {
    BINS = 10,
    HOP = 100,
    RATE_HZ = 10000,
};

struct rig {
    struct merger *merger;
    struct frame_info next;
    int frames;
    uint64_t ffts;          /* of all frames delivered */
    struct frame_info info; /* this and the traces are the last frame's */
    float mean[BINS], peak[BINS];
    bool has_peak;
};

static void keep_frame(void *context, const struct frame_info *info, const float *mean,
                       const float *peak)
{
    struct rig *rig = context;
    rig->frames++;
    rig->ffts += info->ffts;
    rig->info = *info;
    rig->has_peak = peak != NULL;
    memcpy(rig->mean, mean, info->bins.count * sizeof *mean);
    if (peak)
        memcpy(rig->peak, peak, info->bins.count * sizeof *peak);
}

static void start(struct rig *rig, struct view view, double fps)
{
    view.fps = fps;
    *rig = (struct rig){
        .merger = merger_create(&view, keep_frame, rig),
        .next = {.time_s = 1.7e9, .sample_rate_hz = RATE_HZ, .bins = {1000, 10, BINS}}};
}

/* Each FFT lasts 10 ms. Bin i has a mean of scale * (i + 1), and twice that as its peak. */
static void add(struct rig *rig, uint64_t ffts, float scale)
{
    rig->next.ffts = ffts;
    rig->next.duration_s = (double)(ffts * HOP) / RATE_HZ;
    struct frame *frame = frame_new_traces(&rig->next);
    for (int i = 0; i < BINS; i++) {
        frame->mean[i] = scale * (float)(i + 1);
        frame->peak[i] = 2 * frame->mean[i];
    }
    merger_add(rig->merger, frame);
    frame_unref(frame);
    rig->next.first_sample += ffts * HOP;
    rig->next.time_s += rig->next.duration_s;
    rig->next.flags = 0;
}

static void a_slow_view_gets_its_rate_and_every_fft(void **state G_GNUC_UNUSED)
{
    struct rig rig;
    start(&rig, view_default(), 7.3);
    for (int i = 0; i < 2500; i++)
        add(&rig, 4, 1);
    assert_near(rig.frames, 730, 1);
    merger_flush(rig.merger);
    assert_int_equal(rig.ffts, 10000);
    merger_destroy(rig.merger);
}

static void means_are_weighted_and_peaks_and_flags_kept(void **state G_GNUC_UNUSED)
{
    struct rig rig;
    start(&rig, view_default(), 12.5);
    add(&rig, 3, 1);
    rig.next.flags = FRAME_CLIPPING;
    add(&rig, 1, 9);
    assert_int_equal(rig.frames, 0);
    add(&rig, 4, 2);
    assert_int_equal(rig.frames, 1);
    assert_near(rig.mean[0], (3 + 9 + 8) / 8.0, 1e-6);
    assert_near(rig.peak[0], 18, 0);
    assert_near(rig.info.time_s, 1.7e9, 0);
    assert_near(rig.info.duration_s, 0.08, 1e-12);
    assert_int_equal(rig.info.flags, FRAME_CLIPPING);
    merger_destroy(rig.merger);
}

static void nothing_is_merged_across_a_gap_a_retune_or_a_clock_step(void **state G_GNUC_UNUSED)
{
    for (int change = 0; change < 4; change++) {
        struct rig rig;
        start(&rig, view_default(), 1);
        add(&rig, 4, 1);
        rig.next.first_sample += change == 1;
        rig.next.generation += change == 2;
        rig.next.time_s -= change == 3;
        add(&rig, 4, 1);
        merger_flush(rig.merger);
        assert_int_equal(rig.frames, change == 0 ? 1 : 2);
        merger_destroy(rig.merger);
    }
}

static void bins_are_selected_and_merged_as_the_view_says(void **state G_GNUC_UNUSED)
{
    /* The seven bins from 1020 to 1080 Hz, in groups of 3, 3 and 1. */
    struct view view = {.range = {1013, 1087}, .bins = 3, .traces = TRACE_MEAN};
    const float right[][3] = {[MERGE_MAX] = {5, 8, 9}, [MERGE_MEAN] = {4, 7, 9}};
    for (view.merge = MERGE_MAX; view.merge <= MERGE_MEAN; view.merge++) {
        struct rig rig;
        start(&rig, view, INFINITY);
        add(&rig, 1, 1);
        assert_int_equal(rig.info.bins.count, 3);
        assert_near(rig.info.bins.start_hz, 1030, 0);
        for (int i = 0; i < 3; i++)
            assert_near(rig.mean[i], right[view.merge][i], 1e-6);
        assert_false(rig.has_peak);
        merger_destroy(rig.merger);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_view_gets_its_rate_and_every_fft),
        cmocka_unit_test(means_are_weighted_and_peaks_and_flags_kept),
        cmocka_unit_test(nothing_is_merged_across_a_gap_a_retune_or_a_clock_step),
        cmocka_unit_test(bins_are_selected_and_merged_as_the_view_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

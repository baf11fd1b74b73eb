/* The detector's host stages one by one, on slices without randomness whose noise power is 1. */
#include "features/events/detect/continuous_signals.h"
#include "features/events/detect/track_merge.h"
#include "features/events/detect/tracker.h"
#include "unit/dsp/signals.h"

enum {
    BINS = 2048,
    SLICES_PER_S = 293,
};

struct rig {
    struct grid grid;
    struct noise_floor floor;
    struct threshold threshold;
    struct slice slice;
    float ffts[SLICE_FFTS][BINS];
    struct tracker tracker;
    struct event_sink sink;
    struct run run;
    struct long_events long_events;
    size_t event_count;
    struct event event; /* the latest */
};

static void fill(struct rig *rig, uint32_t low, uint32_t high, double power)
{
    for (size_t fft = 0; fft < SLICE_FFTS; fft++)
        for (size_t bin = low; bin < high; bin++)
            rig->ffts[fft][bin] = (float)power;
}

/* Trains on the present slice. */
static void train(struct rig *rig)
{
    g_autofree float *means = g_new(float, (size_t)NOISE_FLOOR_TRAINING_SLICES *BINS);
    for (size_t i = 0; i < NOISE_FLOOR_TRAINING_SLICES; i++)
        slice_mean(&rig->grid, &rig->slice, means + i * BINS);
    noise_floor_train(&rig->floor, means, NOISE_FLOOR_TRAINING_SLICES);
}

static int set_up(void **state)
{
    struct rig *rig = *state = g_new0(struct rig, 1);
    rig->grid = grid_for(IQ_CF32, 2.4e6);
    rig->slice = (struct slice){.fft_count = SLICE_FFTS, .ffts = (const float *)rig->ffts};
    noise_floor_init(&rig->floor, &rig->grid);
    threshold_init(&rig->threshold, &rig->grid);
    rig->long_events = (struct long_events){&rig->run, &rig->floor, .list = g_ptr_array_new()};
    fill(rig, 0, BINS, 1);
    train(rig);
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    threshold_clear(&rig->threshold);
    noise_floor_clear(&rig->floor);
    g_ptr_array_unref(rig->long_events.list);
    g_free(rig);
    return 0;
}

static guint find_clusters(struct rig *rig)
{
    threshold_apply(&rig->threshold, &rig->slice, &rig->floor);
    threshold_find_clusters(&rig->threshold, &rig->floor);
    return rig->threshold.clusters->len;
}

static const struct cluster *cluster_at(const struct rig *rig, guint index)
{
    return &g_array_index(rig->threshold.clusters, struct cluster, index);
}

/* ---- Noise floor ---- */

static void training_sees_a_sloping_floor_beneath_bursts(void **state)
{
    struct rig *rig = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree float *means = g_new0(float, (size_t)NOISE_FLOOR_TRAINING_SLICES *BINS);
    for (size_t i = 0; i < (size_t)NOISE_FLOOR_TRAINING_SLICES * BINS; i++) {
        size_t bin = i % BINS;
        for (size_t fft = 0; fft < SLICE_FFTS; fft++)
            means[i] -= (float)(log(1 - g_rand_double(random)) / SLICE_FFTS);
        bool is_burst = bin >= 500 && bin < 600 && i / BINS % 4 != 0;
        means[i] *= (float)from_db((double)bin / 100 + (is_burst ? 20 : 0));
    }
    noise_floor_train(&rig->floor, means, NOISE_FLOOR_TRAINING_SLICES);
    for (size_t bin = 0; bin < BINS; bin++)
        assert_near(to_db(rig->floor.level[bin]), (double)bin / 100, 1.3);
    assert_near(to_db(rig->floor.background[550]), 5.5, 1.3);
}

static double level_after(struct rig *rig, double power, double duration_s, bool is_in_event)
{
    uint8_t mask[BINS] = {[700] = is_in_event};
    fill(rig, 700, 701, power);
    for (int i = 0; i < duration_s * SLICES_PER_S; i++)
        noise_floor_update(&rig->floor, rig->ffts[0], mask, mask);
    return to_db(rig->floor.level[700]);
}

static void the_floor_follows_drift_rises_late_and_falls_at_once(void **state)
{
    struct rig *rig = *state;
    assert_near(level_after(rig, 1.5, 1, true), 0, 0.01);
    assert_near(level_after(rig, 1.5, 4, false), to_db(1.5), 0.05);
    assert_near(level_after(rig, 1000, 5, false), to_db(1.5), 0.05);
    assert_near(level_after(rig, 1000, 0.5, false), 30, 0.1);
    assert_near(level_after(rig, 1, 0.02, false), 0, 2);
}

/* ---- Threshold ---- */

static void the_thresholds_are_as_stated_at_any_gain(void **state)
{
    struct rig *rig = *state;
    const struct {
        uint32_t bins;
        double start_db, sustain_db;
    } shapes[] = {{1, 8.8, 5.4}, {7, 5.7, 3}};
    for (int gain = 1; gain <= 100; gain *= 100)
        for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
            for (int side = -1; side <= 1; side += 2) {
                fill(rig, 0, BINS, gain);
                fill(rig, 700, 700 + shapes[i].bins,
                     gain * from_db(shapes[i].sustain_db + 0.4 * side));
                assert_int_equal(find_clusters(rig), side > 0);
                fill(rig, 700, 700 + shapes[i].bins,
                     gain * from_db(shapes[i].start_db + 0.4 * side));
                assert_int_equal(find_clusters(rig), 1);
                assert_int_equal(cluster_at(rig, 0)->strength >= 1, side > 0);
            }
}

static void clusters_leave_out_skirts_and_know_their_dominant(void **state)
{
    struct rig *rig = *state;
    fill(rig, 300, 400, 100);
    fill(rig, 320, 323, 1e4);
    fill(rig, 350, 355, 1e5);
    fill(rig, 900, 901, 100);
    assert_int_equal(find_clusters(rig), 3);
    const struct band bands[] = {{320, 323}, {350, 355}, {900, 901}};
    const guint dominants[] = {1, 1, 2};
    for (guint i = 0; i < 3; i++) {
        assert_memory_equal(&cluster_at(rig, i)->band, &bands[i], sizeof *bands);
        assert_int_equal(cluster_at(rig, i)->dominant, dominants[i]);
    }
}

/* ---- Continuous signals ---- */

static void a_continuous_signal_is_masked_until_its_total_rises(void **state)
{
    struct rig *rig = *state;
    fill(rig, 600, 700, 100);
    train(rig);
    for (int is_risen = 0; is_risen < 2; is_risen++) {
        struct continuous_signals signals;
        continuous_signals_init(&signals, &rig->grid);
        fill(rig, 600, 700, 1);
        fill(rig, 630, 635, is_risen ? 2500 : 2000);
        fill(rig, 1500, 1501, 20);
        threshold_apply(&rig->threshold, &rig->slice, &rig->floor);
        continuous_signals_mask(&signals, &rig->floor, &rig->threshold, false);
        assert_int_equal(rig->threshold.is_active[632], is_risen);
        assert_true(rig->threshold.is_active[1500]);
        continuous_signals_clear(&signals);
    }
}

/* ---- Tracker ---- */

static void keep_event(void *context, const struct event *event)
{
    struct rig *rig = context;
    rig->event = *event;
    rig->event_count++;
}

static struct tracker *start_tracker(struct rig *rig)
{
    rig->sink = (struct event_sink){keep_event, .context = rig};
    rig->run.sink = &rig->sink;
    tracker_init(&rig->tracker, &rig->long_events);
    return &rig->tracker;
}

/* Repeats the present slice, and then clears it. */
static void step(struct rig *rig, struct tracker *tracker, int slices)
{
    find_clusters(rig);
    for (int i = 0; i < slices; i++, rig->slice.number++)
        tracker_step(tracker, &rig->slice, &rig->threshold, NULL);
    fill(rig, 0, BINS, 1);
}

static void a_pause_of_10_ms_is_bridged_and_one_of_24_is_not(void **state)
{
    struct rig *rig = *state;
    struct tracker *tracker = start_tracker(rig);
    const int pauses[] = {5, 3, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(pauses); i++) {
        step(rig, tracker, pauses[i]);
        assert_int_equal(rig->event_count, i == 2);
        fill(rig, 700, 705, 100);
        step(rig, tracker, 4);
    }
    assert_near(rig->event.duration_s, (4.0 + 3 + 4) / SLICES_PER_S, 0.0005);
    tracker_end_run(tracker);
    assert_int_equal(rig->event_count, 2);
    assert_true(rig->event.is_truncated);
    tracker_clear(tracker);
}

static void a_weak_cluster_sustains_a_track_but_starts_none(void **state)
{
    struct rig *rig = *state;
    struct tracker *tracker = start_tracker(rig);
    const double powers[] = {1, 5, 20, 5, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(powers); i++) {
        fill(rig, 700, 701, powers[i]);
        step(rig, tracker, 10);
    }
    assert_int_equal(rig->event_count, 1);
    assert_near(rig->event.time_s, 20.0 / SLICES_PER_S, 0.0005);
    assert_near(rig->event.duration_s, 20.0 / SLICES_PER_S, 0.0005);
    tracker_clear(tracker);
}

static void signals_beyond_the_limit_are_counted_once(void **state)
{
    struct rig *rig = *state;
    struct tracker *tracker = start_tracker(rig);
    for (uint32_t i = 0; i < 135; i++)
        fill(rig, 20 + 10 * i, 21 + 10 * i, 20);
    step(rig, tracker, 10);
    assert_int_equal(rig->sink.dropped, 135 - 128);
    tracker_clear(tracker);
}

/* ---- Track merging ---- */

/* Three bins over 20 slices, keyed by a bit of the pattern in each FFT. */
static struct track *add_track(struct rig *rig, GPtrArray *tracks, uint32_t bin,
                               uint64_t first_slice, double power, uint8_t pattern)
{
    fill(rig, 0, BINS, 1);
    for (size_t fft = 0; fft < SLICE_FFTS; fft++)
        for (size_t i = 0; i < 3 && (pattern >> fft & 1); i++)
            rig->ffts[fft][bin + i] = (float)power;
    assert_int_equal(find_clusters(rig), 1);
    const struct cluster *cluster = cluster_at(rig, 0);
    struct track *track = track_create(&rig->grid, tracks->len + 1, first_slice, cluster->band);
    for (rig->slice.number = first_slice; rig->slice.number < first_slice + 20; rig->slice.number++)
        track_add(track, cluster, &rig->slice, &rig->threshold, &rig->floor);
    g_ptr_array_add(tracks, track);
    return track;
}

static void a_second_track_is_a_part_a_spur_or_a_signal_of_its_own(void **state)
{
    struct rig *rig = *state;
    /* A bin is 1172 Hz. The first track is at bin 500 from slice 10, with the pattern 0x0f. */
    const struct {
        const char *name;
        uint64_t first_slice;
        double power;
        uint32_t bin;
        uint8_t pattern;
        bool is_part, is_spur;
    } cases[] = {
        {"alternates 200 kHz away", 10, 1e5, 670, 0xf0, true, false},
        {"alternates 300 kHz away", 10, 1e5, 760, 0xf0, false, false},
        {"same edges 100 kHz away", 10, 1e5, 585, 0x0f, true, false},
        {"same edges 200 kHz away", 10, 1e5, 670, 0x0f, false, false},
        {"unrelated keying", 5, 1e5, 585, 0x55, false, false},
        {"an image", 10, 100, 1545, 0x0f, false, true},
        {"as weak, but earlier", 2, 100, 1545, 0x0f, false, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func((GDestroyNotify)track_destroy);
        struct track *first = add_track(rig, tracks, 500, 10, 1e5, 0x0f);
        struct track *second = add_track(rig, tracks, cases[i].bin, cases[i].first_slice,
                                         cases[i].power, cases[i].pattern);
        bool is_spur = track_merge_is_spur(&rig->grid, tracks, second, false);
        track_merge_collect(&rig->grid, tracks, first, false);
        bool is_part = first->band.high > cases[i].bin;
        if (is_spur != cases[i].is_spur || is_part != cases[i].is_part)
            fail_msg("%s: spur %d, part %d", cases[i].name, is_spur, is_part);
        assert_int_equal(tracks->len, is_spur || is_part ? 1 : 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(training_sees_a_sloping_floor_beneath_bursts, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_floor_follows_drift_rises_late_and_falls_at_once,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_thresholds_are_as_stated_at_any_gain, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(clusters_leave_out_skirts_and_know_their_dominant, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_continuous_signal_is_masked_until_its_total_rises, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_pause_of_10_ms_is_bridged_and_one_of_24_is_not, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_weak_cluster_sustains_a_track_but_starts_none, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(signals_beyond_the_limit_are_counted_once, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_second_track_is_a_part_a_spur_or_a_signal_of_its_own,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

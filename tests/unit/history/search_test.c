/* A short slice of a few scenes. tests/bench/history/search.c runs all whole, from many seeds. */
#include "support/history.h"
#include "support/interference.h"

static void scenes_give_their_episodes_and_their_minutes(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
        struct scene scene = scenes[i];
        if (!g_strv_contains((const char *[]){"weak", "gain", "restless_carrier", NULL},
                             scene.name))
            continue;
        scene.days /= 3.5;
        scene.episodes = (unsigned)ceil(scene.episodes / 3.5);
        scene.bins = MIN(scene.bins, 128);
        struct scene_score score = scene_run(&scene, 1, *state);
        if (score.missed || score.split || score.spurious || score.misplaced ||
            score.worst_day > 0.1 || score.signals != 1)
            fail_msg("%s: %u missed, %u split, %u spurious, %u misplaced, %zu steady, a day off by "
                     "%.3f",
                     scene.name, score.missed, score.split, score.spurious, score.misplaced,
                     score.signals, score.worst_day);
        visit_files(*state, true);
    }
}

enum {
    BINS = 200
};

/* Adds power to one bin at one time, over noise of 1. */
typedef double signal_power(double time_s, uint32_t bin);

/* From `retune_s` on, the receiver is tuned 20 bins higher. */
static struct search_result search_retuned(const char *folder, signal_power *signal, uint32_t row_s,
                                           int rows, int lost_tiers, int64_t retune_s)
{
    struct database *db = open_history(folder);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GPtrArray) list = history_rows_new();
    for (int64_t at_s = 0; at_s < (int64_t)rows * row_s; at_s += row_s) {
        uint32_t first = at_s < retune_s ? 0 : 20;
        struct history_grid grid = grid_at(50e6 + first * 1000, BINS);
        grid.basis = OCCUPANCY_SAMPLED;
        float power[BINS];
        for (uint32_t bin = 0; bin < BINS; bin++)
            power[bin] =
                (float)(1e-9 * (scene_noise(random, 300) + signal((double)at_s, first + bin)));
        struct row_time time = {EPOCH_S + at_s, row_s, (float)row_s};
        g_ptr_array_add(list, history_row_from_power(&grid, time, power, power));
    }
    scene_store(db, list, EPOCH_S + 1000 * 86400);
    database_run(db, "DELETE FROM pieces WHERE tier < ?", VALUES(lost_tiers));
    database_close(db);
    struct search_query query = {{NAN, NAN, false}, {NAN, NAN}, 0, ZOOM_MAX_BINS, NULL};
    struct search_result result;
    struct error err;
    assert_true(history_search(&(struct history_source){.folder = folder}, &query, &result, &err));
    return result;
}

static struct search_result search_signal(const char *folder, signal_power *signal, uint32_t row_s,
                                          int rows, int lost_tiers)
{
    return search_retuned(folder, signal, row_s, rows, lost_tiers, INT64_MAX);
}

static const struct episode *episode_at(const struct search_result *result, guint index)
{
    return &g_array_index(result->episodes, struct episode, index);
}

static double crossing(double time_s, uint32_t bin)
{
    return 100 * (bin == 50 && time_s >= 6000 && time_s < 30000) +
           10 * (time_s >= 12000 && time_s < 12600) +
           30 * (bin / 10 == 15 && time_s >= 20400 && time_s < 36000);
}

static void episodes_that_overlap_or_cross_stay_apart(void **state)
{
    struct search_result result = search_signal(*state, crossing, 60, 1440, 0);
    const double expected[][5] = {
        {6000, 24000, 50, 1, 20}, {12000, 600, 0, BINS, 10.4}, {20400, 15600, 150, 10, 14.9}};
    assert_int_equal(result.episodes->len, 3);
    for (guint i = 0; i < 3; i++) {
        const struct episode *episode = episode_at(&result, i);
        assert_near(episode->time_s - (double)EPOCH_S, expected[i][0], 1);
        assert_near(episode->duration_s, expected[i][1], 1);
        assert_near(episode->start_hz, 50e6 - 500 + 1000 * expected[i][2], 1);
        assert_near(episode->stop_hz - episode->start_hz, 1000 * expected[i][3], 1);
        assert_near(episode->rise_db, expected[i][4], 0.5);
        assert_near(episode->peak_db, -90 + expected[i][4], 0.7);
    }
    search_result_clear(&result);
}

static double around_a_retune(double time_s, uint32_t bin)
{
    return 100 * (bin == 70) + 30 * (bin / 10 == 15 && time_s >= 5400 && time_s < 7000) +
           30 * (bin == 40 && time_s >= 5000 && time_s < 6000) +
           30 * (bin == 100 && time_s >= 6000 && time_s < 6500);
}

static void an_episode_or_a_carrier_that_crosses_a_retune_stays_one(void **state)
{
    struct search_result result = search_retuned(*state, around_a_retune, 10, 1300, 0, 6000);
    assert_int_equal(result.episodes->len, 3);
    assert_near(episode_at(&result, 1)->time_s - (double)EPOCH_S, 5400, 1);
    assert_near(episode_at(&result, 1)->duration_s, 1600, 1);
    assert_int_equal(result.signals->len, 1);
    search_result_clear(&result);
}

/* On for 70 to 85 % of the time. */
static double mostly_on(double time_s, uint32_t bin)
{
    return 100 * (bin % 30 == 20 && time_s >= 3000 - 10.0 * (bin - 20));
}

static void what_is_mostly_on_is_either_steady_or_an_episode(void **state)
{
    struct search_result result = search_signal(*state, mostly_on, 10, 1000, 0);
    assert_int_equal(result.episodes->len + result.signals->len, 6);
    search_result_clear(&result);
}

/* Two beacons that often start together. */
static double beacons(double time_s, uint32_t bin)
{
    int row = (int)(time_s / 10);
    return 100 * ((bin == 30 && row % 7 == 3) || (bin == 160 && row % 10 == 3));
}

static void signals_that_coincide_by_chance_stay_apart(void **state)
{
    struct search_result result = search_signal(*state, beacons, 10, 700, 0);
    assert_int_equal(result.episodes->len, 100 + 70);
    search_result_clear(&result);
}

/* One has many uneven lines, and the other two sidebands. */
static double keyed(double time_s, uint32_t bin)
{
    int row = (int)(time_s / 10);
    bool is_line = bin == 20 || bin == 31 || bin == 37 || bin == 58 || bin == 66 || bin == 90;
    if (row % 12 == 3)
        return 100 * is_line;
    return row % 12 != 9 ? 0 : bin >= 150 && bin < 160 ? 1000 : 10 * (bin == 143 || bin == 168);
}

static void a_frequent_burst_and_its_sidebands_are_one_episode(void **state)
{
    struct search_result result = search_signal(*state, keyed, 10, 720, 0);
    assert_int_equal(result.episodes->len, 60 + 60);
    search_result_clear(&result);
}

static double stepping(double time_s, uint32_t bin G_GNUC_UNUSED)
{
    bool is_unplugged = fmod(time_s, 30000) > 27000 && time_s < 60000;
    return time_s > 100000 ? 4 : is_unplugged ? -0.7 : 0;
}

static void dips_and_a_lasting_step_are_no_episodes(void **state)
{
    struct search_result result = search_signal(*state, stepping, 120, 1800, 0);
    assert_int_equal(result.episodes->len, 0);
    struct level_step last = g_array_index(result.steps, struct level_step, result.steps->len - 1);
    assert_near(last.time_s - (double)EPOCH_S, 100000, 120);
    assert_near(last.step_db, 7, 0.3);
    search_result_clear(&result);
}

static double one_minute(double time_s, uint32_t bin)
{
    return 1000 * (bin / 2 == 20 && time_s >= 30120 && time_s < 30180);
}

static void an_episode_inside_a_merged_row_is_timed_by_its_occupancy(void **state)
{
    struct search_result result = search_signal(*state, one_minute, 30, 2880, 5);
    assert_int_equal(result.episodes->len, 1);
    assert_near(episode_at(&result, 0)->row_s, 900, 0);
    assert_near(episode_at(&result, 0)->duration_s, 60, 5);
    assert_near(episode_at(&result, 0)->peak_db, -60, 0.7);
    assert_null(episode_bound_name(episode_at(&result, 0)));
    search_result_clear(&result);
}

static double one_weak_minute(double time_s, uint32_t bin G_GNUC_UNUSED)
{
    return 30 * (time_s >= 30120 && time_s < 30180);
}

static void what_cannot_be_timed_is_called_a_bound(void **state)
{
    struct search_result result = search_signal(*state, one_weak_minute, 5, 7200, 5);
    assert_int_equal(result.episodes->len, 1);
    assert_near(episode_at(&result, 0)->duration_s, 900, 0);
    assert_string_equal(episode_bound_name(episode_at(&result, 0)), "upper");
    search_result_clear(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(scenes_give_their_episodes_and_their_minutes),
        folder_test(episodes_that_overlap_or_cross_stay_apart),
        folder_test(an_episode_or_a_carrier_that_crosses_a_retune_stays_one),
        folder_test(what_is_mostly_on_is_either_steady_or_an_episode),
        folder_test(signals_that_coincide_by_chance_stay_apart),
        folder_test(a_frequent_burst_and_its_sidebands_are_one_episode),
        folder_test(dips_and_a_lasting_step_are_no_episodes),
        folder_test(an_episode_inside_a_merged_row_is_timed_by_its_occupancy),
        folder_test(what_cannot_be_timed_is_called_a_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

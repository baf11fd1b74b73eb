#include "features/history/store/band.h"
#include "features/history/store/quota.h"
#include "features/history/store/row_accumulator.h"
#include "features/history/store/summary.h"
#include "features/history/store/tunings.h"
#include "support/history.h"

enum {
    DAY_S = 86400
};

static void a_burst_keeps_its_peak_and_its_energy_in_every_tier(void **state)
{
    const int64_t burst_s = EPOCH_S + 1234, end_s = EPOCH_S + 3600;
    struct database *db = open_history(*state);
    g_autoptr(GPtrArray) rows = history_rows_new();
    for (int64_t time_s = EPOCH_S; time_s < end_s; time_s++) {
        bool is_burst = time_s == burst_s;
        g_ptr_array_add(rows, row_with(grid_at(1e6, 8), time_s, is_burst ? 5 : 8, 1e-4F, 0.1F));
        if (time_s % 7 == 0 || time_s + 1 == end_s)
            record(db, rows);
    }
    /* First with the newest rows unrolled, then long after. */
    for (int pass = 0; pass < 2; pass++) {
        for (int tier = 0; tier < HISTORY_TIERS; tier++) {
            int64_t row_s = history_tier_s[tier];
            double to_s = (double)(EPOCH_S + 2000 * row_s);
            struct history_view peak =
                read_view(*state, query_of(HISTORY_PEAK, EPOCH_S, to_s, 2000, 8));
            struct history_view mean =
                read_view(*state, query_of(HISTORY_MEAN, EPOCH_S, to_s, 2000, 8));
            assert_int_equal(mean.row_s, row_s);
            assert_near(level_at(&peak, burst_s, 1005e3), -10, 0);
            assert_near(level_at(&peak, burst_s, 1004e3), -100, 0);
            assert_near(level_at(&mean, burst_s, 1005e3),
                        10 * log10(1e-4 / MIN(row_s, 3600) + 1e-10), 0.2);
            assert_true(tier == 0 || isnan(level_at(&mean, end_s + row_s, 1005e3)));
            history_view_clear(&peak);
            history_view_clear(&mean);
        }
        g_ptr_array_add(rows, row_with(grid_at(1e6, 8), EPOCH_S + 2000 * DAY_S, 8, 0, 0));
        record(db, rows);
    }
    database_close(db);
}

/* Bands of any width, at any zoom, alone or beside another. */
static void a_carrier_is_in_every_view_of_it_and_in_its_place(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct database *db = open_history(*state);
    g_autoptr(GPtrArray) rows = history_rows_new();
    for (int round = 0; round < 24; round++) {
        int64_t time_s = EPOCH_S + 100 * round;
        uint32_t bins = (uint32_t)exp2(g_rand_double_range(random, 1, 18));
        uint32_t bin =
            round % 3 ? (uint32_t)g_rand_int_range(random, 0, (int)bins) : round % 2 * (bins - 1);
        double carrier_hz = 1e9 + bin * 1e3;
        g_ptr_array_add(rows, row_with(grid_at(1e9, bins), time_s, bin, 1, 1));
        struct history_grid other = {{1e9 + 1e3 * bins / 3, 700, 50}, 700, .gain_db = NAN};
        if (round % 4 == 0)
            g_ptr_array_add(rows, row_with(other, time_s + 1, 50, 0, 0));
        record(db, rows);

        for (int i = 0; i < 12; i++) {
            struct history_query query =
                query_of(HISTORY_PEAK, (double)time_s, (double)time_s + 2, 2,
                         (uint32_t)exp2(g_rand_double_range(random, 0, 13)));
            if (i % 3)
                query.range = (struct frequency_range){
                    carrier_hz - (i % 2) * exp2(g_rand_double_range(random, 0, 28)),
                    carrier_hz + exp2(g_rand_double_range(random, 0, 28))};
            struct history_view view = read_view(*state, query);
            int found = 0;
            for (uint32_t column = 0; column < view.bins.count; column++) {
                double off_hz = fabs(view.bins.start_hz + column * view.bins.bin_hz - carrier_hz);
                found += view.levels_db[column] == 0;
                assert_true(view.levels_db[column] != 0 ||
                            off_hz <= 1.25 * MAX(view.bins.bin_hz, 1e3));
            }
            assert_in_range(found, 1, 2);
            assert_true(i % 3 || 2 * view.bins.count >= MIN(query.bins, bins));
            history_view_clear(&view);
        }
    }
    database_close(db);
}

static void gaps_retunes_and_rows_out_of_order_are_kept(void **state)
{
    struct database *db = open_history(*state);
    g_autoptr(GPtrArray) rows = history_rows_new();
    const struct {
        int from_s, to_s;
        double start_hz;
        float power;
    } stretches[] = {{0, 70, 1e6, 1e-3F},
                     {70, 130, 2e6, 1e-4F},
                     {200, 210, 1e6, 1e-5F},
                     {5, 10, 1e6, 3e-3F},
                     {300, 301, 1e6, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(stretches); i++) {
        for (int s = stretches[i].from_s; s < stretches[i].to_s; s++) {
            float power = stretches[i].power;
            g_ptr_array_add(
                rows, row_with(grid_at(stretches[i].start_hz, 10), EPOCH_S + s, 0, power, power));
            record(db, rows);
        }
    }
    database_close(db);

    struct history_view view = read_view(*state, query_of(HISTORY_MEAN, NAN, NAN, 1000, 2000));
    assert_int_equal(view.rows, 301);
    assert_near(level_at(&view, EPOCH_S + 69, 1e6), -30, 0.01);
    assert_near(level_at(&view, EPOCH_S + 70, 2e6), -40, 0.01);
    assert_near(level_at(&view, EPOCH_S + 7, 1e6), -27, 0.3);
    assert_true(isnan(level_at(&view, EPOCH_S + 70, 1e6)) &&
                isnan(level_at(&view, EPOCH_S + 69, 2e6)));
    assert_true(isnan(level_at(&view, EPOCH_S + 130, 2e6)) &&
                isnan(level_at(&view, EPOCH_S + 199, 1e6)));
    history_view_clear(&view);

    g_autoptr(GArray) found = history_tunings_read(
        &(struct history_source){.folder = *state},
        (struct history_period){NAN, EPOCH_S + 250, false}, &(struct error){0});
    assert_int_equal(found->len, 3);
    for (guint i = 0; i < found->len; i++) {
        const struct history_tuning *tuning = &g_array_index(found, struct history_tuning, i);
        assert_int_equal(tuning->from_s, EPOCH_S + stretches[i].from_s);
        assert_int_equal(tuning->to_s, EPOCH_S + stretches[i].to_s);
        assert_near(tuning->grid.bins.start_hz, stretches[i].start_hz, 0);
    }
}

static void the_quota_drops_the_finest_first_and_leaves_no_hole(void **state)
{
    const int64_t quota_bytes = 1000000, end_s = EPOCH_S + 4 * 3600;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct database *db = open_history(*state);
    database_limit_log(db, quota_bytes);
    g_autoptr(GPtrArray) rows = history_rows_new();
    struct history_grid grid = grid_at(1e6, 64);
    for (int64_t time_s = EPOCH_S; time_s < end_s; time_s++) {
        float power[64];
        for (int i = 0; i < 64; i++)
            power[i] =
                time_s == EPOCH_S + 100 && i == 9 ? 1 : (float)g_rand_double_range(random, 0, 1e-8);
        g_ptr_array_add(
            rows, history_row_from_power(&grid, (struct row_time){time_s, 1, 1}, power, power));
        if (time_s % 60 != 59)
            continue;
        record(db, rows);
        database_begin(db);
        assert_false(quota_enforce(db, quota_bytes, time_s));
        database_commit(db);
    }
    assert_in_range(visit_files(*state, false), quota_bytes * 7 / 10, quota_bytes);
    struct history_summary summary = summary_read(db);
    assert_true(summary.tiers[0].from_s > summary.tiers[1].from_s);
    assert_near(summary.from_s, EPOCH_S, 0);

    for (int64_t from_s = EPOCH_S; from_s < end_s; from_s += 1800) {
        struct history_view view = read_view(
            *state, query_of(HISTORY_PEAK, (double)from_s, (double)from_s + 1800, 1800, 64));
        assert_true(from_s < summary.tiers[0].from_s || view.row_s == 1);
        assert_true(from_s > EPOCH_S ||
                    (view.row_s > 1 && level_at(&view, EPOCH_S + 100, 1009e3) == 0));
        for (size_t i = 0; i < (size_t)view.rows * view.bins.count; i++)
            assert_false(isnan(view.levels_db[i]));
        history_view_clear(&view);
    }

    /* A quota that is lowered shrinks the file. */
    for (bool has_more = true; has_more; database_commit(db)) {
        database_begin(db);
        has_more = quota_enforce(db, quota_bytes / 4, end_s);
    }
    assert_in_range(summary_read(db).bytes, 1, quota_bytes / 4);
    assert_near(summary_read(db).from_s, EPOCH_S, 0);
    database_close(db);
}

static void a_band_s_power_and_occupancy_follow_a_carrier(void **state)
{
    struct database *db = open_history(*state);
    g_autoptr(GPtrArray) rows = history_rows_new();
    for (int s = 0; s < 40; s++)
        if (s < 20 || s >= 30)
            g_ptr_array_add(
                rows, row_with(grid_at(1e6, 100), EPOCH_S + s, s < 4 ? 15 : 100, 1e-3F, 1e-2F));
    record(db, rows);
    database_close(db);

    struct history_query query = {{NAN, NAN, false}, {1010e3, 1020e3}, HISTORY_MEAN, .rows = 4};
    struct history_band band;
    assert_true(history_band_read(&(struct history_source){.folder = *state}, &query, NAN, &band,
                                  &(struct error){0}));
    assert_int_equal(band.count, 4);
    assert_near(band.threshold_db, -94, 0);
    assert_near(band.rows[0].power_db, 10 * log10(0.4e-3 / 1.5), 0.01);
    assert_near(band.rows[0].peak_db, -20, 0);
    assert_near(band.rows[0].occupancy, 0.04, 1e-6);
    assert_near(band.rows[0].duty, 0.4, 1e-6);
    assert_near(band.rows[1].power_db, 10 * log10(1e-9 / 1.5), 0.01);
    assert_near(band.rows[1].duty, 0, 0);
    assert_true(isnan(band.rows[2].power_db));
    g_free(band.rows);
}

static void frames_of_any_length_fill_time_without_a_hole(void **state)
{
    (void)state;
    const double durations_s[] = {0.04, 0.3, 0.97, 1.4, 2.5, 33.3};
    for (size_t i = 0; i < G_N_ELEMENTS(durations_s); i++) {
        struct row_accumulator accumulator = {0};
        int64_t end_s = EPOCH_S;
        for (int n = 0; n < 200; n++) {
            double pause_s = durations_s[i] > 0.5 ? 0.1 : 0;
            struct frame *frame = frame_new_traces(
                &(struct frame_info){.time_s = EPOCH_S + n * (durations_s[i] + pause_s),
                                     .duration_s = durations_s[i],
                                     .bins = {0, 1, 1}});
            frame->mean[0] = 0.1F;
            frame->peak[0] = 1;
            struct history_row *row = row_accumulator_add(&accumulator, frame);
            frame_unref(frame);
            if (!row)
                continue;
            assert_int_equal(row->time.start_s, end_s);
            assert_int_equal(row->peak[0] - row->mean[0], 40);
            end_s = row_time_end_s(&row->time);
            history_row_unref(row);
        }
        assert_true(end_s >= EPOCH_S + (int64_t)(199 * durations_s[i]) - 1);
        row_accumulator_free(&accumulator);
    }
}

static void a_sweep_s_holes_are_gaps(void **state)
{
    struct row_accumulator accumulator = {0};
    struct frame_info info = {.time_s = EPOCH_S,
                              .duration_s = 2,
                              .ffts = 50,
                              .bins = {1e6, 1e3, 100},
                              .noise_bandwidth_hz = 1500,
                              UNKNOWN_GAIN};
    holes_add(&info.holes, (struct frequency_range){1039.5e3, 1059.5e3});
    struct frame *frame = frame_new_traces(&info);
    for (int i = 0; i < 100; i++)
        frame->mean[i] = frame->peak[i] = i >= 40 && i < 60 ? 0 : i == 61 ? 1e-3F : 1e-8F;
    assert_null(row_accumulator_add(&accumulator, frame));
    g_autoptr(GPtrArray) rows = history_rows_new();
    g_ptr_array_add(rows, row_accumulator_take(&accumulator));
    struct database *db = open_history(*state);
    record(db, rows);
    database_close(db);
    row_accumulator_free(&accumulator);
    frame_unref(frame);

    for (enum history_trace trace = HISTORY_MEAN; trace <= HISTORY_PEAK; trace++) {
        g_auto(HistoryView) view = read_view(*state, query_of(trace, NAN, NAN, 1, 100));
        for (int i = 0; i < 100; i++)
            assert_int_equal(isnan(view.levels_db[i]) != 0, i >= 40 && i < 60);
    }
    struct history_query query = {{NAN, NAN, false}, {1050e3, 1070e3}, .rows = 1};
    struct history_band band;
    assert_true(history_band_read(&(struct history_source){.folder = *state}, &query, NAN, &band,
                                  &(struct error){0}));
    assert_near(band.rows[0].occupancy, 0.1, 1e-6);
    assert_near(band.rows[0].duty, 1, 0);
    g_free(band.rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_burst_keeps_its_peak_and_its_energy_in_every_tier),
        folder_test(a_carrier_is_in_every_view_of_it_and_in_its_place),
        folder_test(gaps_retunes_and_rows_out_of_order_are_kept),
        folder_test(the_quota_drops_the_finest_first_and_leaves_no_hole),
        folder_test(a_band_s_power_and_occupancy_follow_a_carrier),
        folder_test(a_sweep_s_holes_are_gaps),
        cmocka_unit_test(frames_of_any_length_fill_time_without_a_hole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

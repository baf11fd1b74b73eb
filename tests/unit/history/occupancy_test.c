#include "features/history/store/band.h"
#include "features/history/store/chunk_codec.h"
#include "features/history/store/runs.h"
#include "features/history/store/shares.h"
#include "features/history/store/tunings.h"
#include "support/history.h"

enum {
    MOMENTS = 50,
    YEAR_S = 365 * 86400,
};

/* Adds a moment in which these bins are busy. */
static void add_moment(float *busy, size_t bins, size_t first, size_t end, float duration_s)
{
    g_autofree float *nodes = g_new0(float, 3 * bins);
    for (size_t bin = first; bin < MIN(end, bins); bin++)
        nodes[2 * bin] = 1;
    shares_sum_windows(nodes, bins, nodes + 2 * bins);
    for (size_t node = 0; node < 2 * bins; node++)
        busy[node] += nodes[node] > 0 ? duration_s : 0;
}

static void the_bounds_hold_the_truth_and_the_codec_loses_nothing(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 1500; round++) {
        int bins = (int)exp2(g_rand_double_range(random, 0, 11));
        int first = g_rand_int_range(random, 0, bins),
            end = g_rand_int_range(random, first, bins) + 1;
        bool is_alone = round % 2;
        g_autofree float *busy = g_new0(float, 2 * (size_t)bins);
        double truth = 0;
        for (int i = 0; i < round % MOMENTS; i++) {
            int from =
                is_alone ? g_rand_int_range(random, first, end) : g_rand_int_range(random, 0, bins);
            int width = g_rand_int_range(random, 1, 9);
            int to = MIN(from + width, is_alone ? end : bins);
            add_moment(busy, (size_t)bins, (size_t)from, (size_t)to, 1.0F / MOMENTS);
            truth += from < end && to > first ? 1.0 / MOMENTS : 0;
        }
        g_autoptr(GArray) terms = shares_plan_band((uint32_t)first, (uint32_t)end, (uint32_t)bins);
        g_autofree double *shares = g_new(double, terms->len);
        for (guint i = 0; i < terms->len; i++)
            shares[i] = busy[g_array_index(terms, struct share_term, i).node];
        struct share_bounds bounds = shares_bound_band(terms, shares);
        assert_true(bounds.lower < truth + 1e-4 && bounds.upper > truth - 1e-4);
        assert_true(!is_alone || bounds.lower > truth - 1e-4);

        size_t nodes = 2 * (size_t)bins;
        g_autofree uint8_t *codes = g_malloc(3 * nodes + 1);
        uint8_t *decoded = codes + nodes, *symbols = decoded + nodes;
        for (size_t node = 0; node < nodes; node++)
            codes[node] = share_quantize(busy[node]);
        size_t count = shares_encode(codes, 1, (size_t)bins, 0, symbols);
        assert_true(shares_decode(symbols, count, 1, (size_t)bins, decoded));
        assert_memory_equal(codes, decoded, nodes);
        assert_false(shares_decode(symbols, count - 1, 1, (size_t)bins, decoded));
    }
}

static struct history_band read_band(const char *folder, double from_s, double to_s,
                                     double start_hz, double stop_hz)
{
    struct history_query query = {{from_s, to_s, true}, {start_hz, stop_hz}, .rows = 1};
    struct history_band band;
    struct error err;
    if (!history_band_read(&(struct history_source){.folder = folder}, &query, NAN, &band, &err))
        fail_msg("%s", err.text);
    assert_int_equal(band.count, 1);
    return band;
}

static struct history_grid timed_grid(uint32_t bins)
{
    struct history_grid grid = grid_at(1e6, bins);
    grid.basis = OCCUPANCY_TIMED;
    return grid;
}

static void a_recent_row_that_has_been_stored_counts_once(void **state)
{
    struct database *db = open_history(*state);
    g_autoptr(GPtrArray) rows = history_rows_new();
    g_autoptr(GPtrArray) recent = history_rows_new();
    for (int s = 0; s < 4; s++) {
        struct history_row *row = row_with(timed_grid(1), EPOCH_S + s, 0, 1, 1);
        history_row_set_shares(row, (const float[2]){s < 3, 0}, 1);
        g_ptr_array_add(recent, row);
        if (s < 3)
            g_ptr_array_add(rows, history_row_ref(row));
    }
    record(db, rows);
    database_close(db);

    struct history_query query = {{NAN, NAN, false}, {0.9995e6, 1.0005e6}, .rows = 1};
    struct history_band band;
    struct error err;
    assert_true(history_band_read(&(struct history_source){*state, recent, NULL}, &query, NAN,
                                  &band, &err));
    assert_near(band.rows[0].observed_s, 4, 1e-6);
    assert_near(band.rows[0].duty, 0.75, 1e-6);
    g_free(band.rows);
}

/* The channel lies across two strips, beside a steady one, and its carrier drifts through it. */
static void a_drifting_channel_reads_the_same_in_every_tier(void **state)
{
    enum {
        BINS = 2100,
        LENGTH_S = 2100
    };
    struct database *db = open_history(*state);
    g_autoptr(GPtrArray) rows = history_rows_new();
    for (int s = 0; s < LENGTH_S; s++) {
        float busy[2 * BINS] = {0}, steady[2 * BINS] = {0};
        size_t bin = 2042 + (size_t)s * 10 / LENGTH_S;
        add_moment(busy, BINS, bin, bin + 2, s % 7 < 3 ? 0.06F : 0.03F);
        add_moment(steady, BINS, 2062, 2080, 1);
        for (int node = 0; node < 2 * BINS; node++)
            busy[node] = MAX(busy[node], steady[node]);
        struct history_row *row = row_with(timed_grid(BINS), EPOCH_S + s, 0, 1, 1);
        history_row_set_shares(row, busy, 1);
        g_ptr_array_add(rows, row);
        if (s % 50 == 49)
            record(db, rows);
    }
    g_ptr_array_add(rows, row_with(grid_at(9e6, 1), EPOCH_S + 5 * (int64_t)YEAR_S, 0, 1, 1));
    record(db, rows);
    database_close(db);

    for (int span_s = 63; span_s < 4 * YEAR_S; span_s *= 3) {
        struct history_band band =
            read_band(*state, EPOCH_S, (double)EPOCH_S + span_s, 3036e3, 3060e3);
        assert_near(band.rows[0].duty, 0.3 / 7, 0.002);
        assert_near(band.rows[0].occupancy, 0.3 / 7 * 2 / 24, 0.0004);
        assert_near(band.rows[0].observed_s, MIN(span_s, LENGTH_S), 0.1);
        assert_int_equal(band.doubts, 0);
        g_free(band.rows);
    }
}

static void busy_shares_are_held_to_a_budget(void **state)
{
    (void)state;
    enum {
        BINS = 2048,
        NODES = 2 * BINS
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree uint8_t *codes = g_malloc((size_t)TILE_ROWS * NODES);
    for (size_t row = 0; row < TILE_ROWS; row++) {
        memset(codes + row * NODES, SHARE_FULL, NODES);
        for (size_t bin = 0; bin < BINS; bin++)
            codes[row * NODES + 2 * bin] = (uint8_t)g_rand_int_range(random, 150, SHARE_FULL);
    }
    struct chunk_codec *codec = chunk_codec_create();
    g_autoptr(GBytes) exact = chunk_encode_shares(codec, codes, TILE_ROWS, BINS, 586, SIZE_MAX);
    g_autoptr(GBytes) held = chunk_encode_shares(codec, codes, TILE_ROWS, BINS, 586, 15000);
    assert_true(g_bytes_get_size(exact) > 60000 && g_bytes_get_size(held) <= 15000);
    g_autoptr(GBytes) wide = chunk_encode_shares(codec, codes, TILE_ROWS, BINS, 12500, 15000);
    assert_true(g_bytes_equal(wide, exact)); /* each bin may be a channel */
    assert_true(chunk_decode_shares(codec, g_bytes_get_data(held, NULL), g_bytes_get_size(held),
                                    TILE_ROWS, BINS, codes));
    for (size_t node = 1; node < (size_t)TILE_ROWS * NODES; node += 2)
        assert_int_equal(codes[node], SHARE_FULL);
    chunk_codec_destroy(codec);
}

/* Records a carrier of that power in the first bin. Returns what runs_add_rows does. */
static double record_run(struct database *db, struct history_grid grid, struct clock_step step,
                         int64_t from_s, int length_s, float power)
{
    g_autoptr(GPtrArray) rows = history_rows_new();
    for (int s = 0; s < length_s; s++) {
        struct history_row *row = row_with(grid, from_s + s, 0, power, power);
        row->step = step;
        g_ptr_array_add(rows, row);
    }
    database_begin(db);
    double hidden_until_s = runs_add_rows(db, rows);
    while (rollup_finished_tiles(db, from_s + length_s))
        continue;
    database_commit(db);
    assert_true(database_is_ok(db));
    return hidden_until_s;
}

static struct history_grid run_grid(int64_t run)
{
    struct history_grid grid = grid_at(1e6, 4100);
    grid.run = run;
    return grid;
}

static float read_level(const char *folder, enum history_trace trace, int64_t time_s, double span_s)
{
    g_auto(HistoryView) view =
        read_view(folder, query_of(trace, EPOCH_S, EPOCH_S + span_s, 1000, 4100));
    return level_at(&view, time_s, 1e6);
}

static void a_late_clock_mixes_no_rows_and_they_move_once_it_is_set(void **state)
{
    struct database *db = open_history(*state);
    assert_true(isnan(record_run(db, run_grid(1), (struct clock_step){0}, EPOCH_S, 400, 1e-3F)));
    assert_near(record_run(db, run_grid(2), (struct clock_step){0}, EPOCH_S + 110, 130, 1),
                EPOCH_S + 400, 0);
    for (int span_s = 1000; span_s < YEAR_S; span_s *= 30)
        assert_near(read_level(*state, HISTORY_PEAK, EPOCH_S + 200, span_s), -30, 0);

    record_run(db, run_grid(3), (struct clock_step){2, .forward_s = 517}, EPOCH_S + 757, 10, 0.1F);
    const float expected_db[][2] = {{200, -30}, {626, NAN}, {627, 0}, {756, 0}, {757, -10}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected_db); i++) {
        float level_db = read_level(*state, HISTORY_MEAN, EPOCH_S + (int)expected_db[i][0], 1000);
        assert_true(isnan(expected_db[i][1]) ? isnan(level_db)
                                             : fabsf(level_db - expected_db[i][1]) < 0.01F);
    }
    assert_near(read_level(*state, HISTORY_MEAN, EPOCH_S, 1e7), 10 * log10(131.4 / 540), 0.2);

    /* Nothing casts doubt on this run's clock, so a further step leaves a gap. */
    record_run(db, run_grid(4), (struct clock_step){3, .forward_s = 100}, EPOCH_S + 867, 10, 0.1F);
    assert_near(read_level(*state, HISTORY_MEAN, EPOCH_S + 627, 1000), 0, 0.01);
    assert_true(isnan(read_level(*state, HISTORY_MEAN, EPOCH_S + 800, 1000)));
    database_close(db);
}

static float level_after(void **state, int64_t time_s)
{
    g_auto(HistoryView) view =
        read_view(*state, query_of(HISTORY_MEAN, EPOCH_S + time_s, EPOCH_S + time_s + 1, 1, 4100));
    return view.bins.count ? level_at(&view, EPOCH_S + time_s, 1e6) : NAN;
}

static void record_step(struct database *db, int64_t run, struct clock_step step, int64_t from_s,
                        float power)
{
    assert_true(isnan(record_run(db, run_grid(run), step, EPOCH_S + from_s, 20, power)));
}

static void true_rows_show_over_those_of_a_clock_that_was_ahead(void **state)
{
    struct database *db = open_history(*state);
    record_step(db, 1, (struct clock_step){0}, 500, 1);
    record_step(db, 2, (struct clock_step){1, .forward_s = -520}, 0, 0.1F);
    record_step(db, 3, (struct clock_step){0}, 505, 0.1F);
    assert_near(level_after(state, 510), -10, 0.01);

    /* This time the clock is set while no daemon runs. */
    record_step(db, 4, (struct clock_step){0}, 9000, 1);
    record_step(db, 5, (struct clock_step){0}, 600, 0.1F);
    record_step(db, 6, (struct clock_step){0}, 9005, 0.1F);
    assert_near(level_after(state, 9010), -10, 0.01);

    /* A boot long in the past casts no doubt on them. */
    record_step(db, 7, (struct clock_step){0}, -90000, 1);
    record_run(db, run_grid(8), (struct clock_step){0}, EPOCH_S + 9005, 10, 1);
    assert_near(level_after(state, 9010), -10, 0.01);
    database_close(db);
}

static void rows_move_back_when_a_wrong_step_is_undone(void **state)
{
    struct database *db = open_history(*state);
    record_step(db, 1, (struct clock_step){0}, 0, 1);
    record_step(db, 2, (struct clock_step){1, 50003, .follows_boot = true}, 50023, 0.1F);
    assert_near(level_after(state, 50010), 0, 0.01);
    record_step(db, 2, (struct clock_step){0}, 60003, 0.1F); /* now too long to move */
    record_step(db, 3, (struct clock_step){2, -50003, .is_undo = true}, 10020, 0.01F);
    assert_near(level_after(state, 0), 0, 0.01);
    assert_near(level_after(state, 19), 0, 0.01);
    assert_true(isnan(level_after(state, 50010)));

    /* A wrong step back hides true rows only until it is undone. */
    record_step(db, 4, (struct clock_step){3, .forward_s = -10040}, 0, 0.1F);
    record_step(db, 4, (struct clock_step){0}, 5000, 0.1F);
    record_step(db, 5, (struct clock_step){4, 10040, .is_undo = true}, 15060, 0.01F);
    assert_near(level_after(state, 10), 0, 0.01);
    database_close(db);
}

/* One carrier of -60 dBm, at two gains and then under AGC. */
static void rows_of_different_gain_merge_to_the_true_level(void **state)
{
    struct database *db = open_history(*state);
    const double gains_db[] = {20, 40, 40, NAN};
    for (int i = 0; i < 4; i++) {
        struct history_grid grid = grid_at(1e6, 4);
        grid.gain_db = gains_db[i];
        grid.calibration_db = -10 - gains_db[i];
        record_run(db, grid, (struct clock_step){0}, EPOCH_S + 10 * i, 10, i ? 0.1F : 1e-3F);
    }
    database_close(db);
    for (enum history_trace trace = HISTORY_MEAN; trace <= HISTORY_PEAK; trace++) {
        g_auto(HistoryView) apart = read_view(*state, query_of(trace, NAN, NAN, 4, 4));
        assert_near(apart.levels_db[0], -30, 0.01);
        assert_true(apart.gains[0].gain_db == 20 && apart.gains[1].calibration_db == -50);
        g_auto(HistoryView) merged = read_view(*state, query_of(trace, NAN, EPOCH_S + 30, 1, 4));
        assert_near(merged.gains[0].gain_db, 40, 0);
        assert_near(merged.levels_db[0] + merged.gains[0].calibration_db, -60, 0.01);
        struct history_query query = query_of(trace, NAN, NAN, 1, 4);
        g_auto(HistoryView) all = read_view(*state, query);
        assert_true(isnan(all.gains[0].gain_db) && isnan(all.gains[0].calibration_db));
        query.is_dbm = true;
        g_auto(HistoryView) dbm = read_view(*state, query);
        assert_near(dbm.levels_db[0], -60, 0.01);
    }
    g_autoptr(GArray) tunings =
        history_tunings_read(&(struct history_source){.folder = *state},
                             (struct history_period){NAN, NAN, false}, &(struct error){0});
    assert_int_equal(tunings->len, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bounds_hold_the_truth_and_the_codec_loses_nothing),
        folder_test(a_drifting_channel_reads_the_same_in_every_tier),
        folder_test(a_recent_row_that_has_been_stored_counts_once),
        cmocka_unit_test(busy_shares_are_held_to_a_budget),
        folder_test(a_late_clock_mixes_no_rows_and_they_move_once_it_is_set),
        folder_test(true_rows_show_over_those_of_a_clock_that_was_ahead),
        folder_test(rows_move_back_when_a_wrong_step_is_undone),
        folder_test(rows_of_different_gain_merge_to_the_true_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

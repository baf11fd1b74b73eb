#include "features/history/replica/replica.h"

#include "features/history/replica/row_codec.h"
#include "features/history/store/shares.h"
#include "support/history.h"

enum {
    BINS = 2100, /* two strips */
    LOUD_BIN = 2070,
};

struct pair {
    void *original, *copy; /* folders */
    struct history_replica *replica;
    GPtrArray *recent;
    struct replica_gaps gaps;
    int64_t present_s;
};

static int create_pair(void **state)
{
    struct pair *pair = *state = g_new0(struct pair, 1);
    create_folder(&pair->original);
    create_folder(&pair->copy);
    pair->replica = history_replica_create(pair->copy);
    pair->recent = history_rows_new();
    pair->present_s = EPOCH_S + 3600;
    return 0;
}

static int remove_pair(void **state)
{
    g_autofree struct pair *pair = *state;
    history_replica_destroy(pair->replica);
    g_ptr_array_unref(pair->recent);
    return remove_folder(&pair->original) | remove_folder(&pair->copy);
}

/* The loud bin's level tells the second, and it is busy for a quarter of it. */
static struct history_row *row_at(int second, double start_hz)
{
    struct history_grid grid = grid_at(start_hz, BINS);
    grid.basis = OCCUPANCY_SAMPLED;
    grid.gain_db = 20.7;
    float power = powf(10, (float)-(second % 37) / 10);
    struct history_row *row = row_with(grid, EPOCH_S + second, LOUD_BIN, power / 4, power);
    float busy_s[2 * BINS] = {[2 * LOUD_BIN] = 0.25F}, scratch[BINS];
    shares_sum_windows(busy_s, BINS, scratch);
    history_row_set_shares(row, busy_s, 1);
    return row;
}

/* With a pause from 200 to 260, and a retune within second 400. The last rows are not on disk. */
static void record_original(struct pair *pair, int seconds)
{
    struct database *db = open_history(pair->original);
    for (int second = 0; second < seconds; second++) {
        if (second < 200 || second >= 260)
            g_ptr_array_add(pair->recent, row_at(second, second <= 400 ? 1e6 : 1.5e6));
        if (second == 400)
            g_ptr_array_add(pair->recent, row_at(second, 1.5e6));
        if (second % 47 == 46)
            record(db, pair->recent);
    }
    database_close(db);
}

static void copy_part(struct pair *pair, struct row_period period, uint32_t max_bins_per_s)
{
    struct error err;
    g_autoptr(GPtrArray) rows =
        history_export_rows(&(struct history_source){pair->original, .recent = pair->recent},
                            &period, max_bins_per_s, &err);
    g_autoptr(GBytes) bytes = row_codec_encode(rows);
    g_autoptr(GPtrArray) decoded = row_codec_decode(bytes, &err);
    assert_int_equal(decoded->len, rows->len);
    if (!history_replica_add(pair->replica, period, decoded, pair->present_s, 1 << 30, &pair->gaps,
                             &err))
        fail_msg("%s", err.text);
}

static void fill_gaps(struct pair *pair, uint32_t max_bins_per_s)
{
    for (int parts = 0; pair->gaps.total_s > 0; parts++) {
        assert_true(parts < 80);
        copy_part(pair, pair->gaps.newest, max_bins_per_s);
    }
}

static void assert_same_views(const struct pair *pair, struct history_query query)
{
    struct history_view original, copy = read_view(pair->copy, query);
    struct history_source source = {pair->original, .recent = pair->recent};
    assert_true(history_view_read(&source, &query, &original, &(struct error){0}));
    assert_true(copy.rows == original.rows && copy.bins.count == original.bins.count);
    for (size_t i = 0; i < (size_t)copy.rows * copy.bins.count; i++)
        if (!isnan(original.levels_db[i]) || !isnan(copy.levels_db[i]))
            assert_near(copy.levels_db[i], original.levels_db[i], 0.26);
    history_view_clear(&original);
    history_view_clear(&copy);
}

static float observed_s(const char *folder)
{
    struct scan scan;
    struct chunk chunk;
    float sum = 0;
    scan_open(&scan, &(struct history_source){.folder = folder},
              (struct history_period){NAN, NAN, false}, UINT32_MAX);
    for (guint i = 0; i < scan.parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan.parts, struct scan_part, i);
        if (part->key.strip == 0 && scan_read_times(&scan, part, &chunk))
            for (size_t row = 0; row < chunk.rows; row++)
                sum += chunk.times[row].observed_s;
    }
    assert_true(scan_close(&scan, &(struct error){0}));
    return sum;
}

static void periods_in_any_order_give_each_row_once(void **state)
{
    struct pair *pair = *state;
    record_original(pair, 500);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < 12; i++) {
        int64_t to_s = EPOCH_S + g_rand_int_range(random, 1, 500);
        copy_part(pair, (struct row_period){to_s - g_rand_int_range(random, 0, 40), to_s}, 1 << 20);
        if (i == 5) {
            history_replica_destroy(pair->replica);
            pair->replica = history_replica_create(pair->copy);
        }
    }
    copy_part(pair, (struct row_period){EPOCH_S + 498, EPOCH_S + 500}, 1 << 20);
    fill_gaps(pair, 1 << 20);
    assert_near(observed_s(pair->copy), 441, 0);
    for (int span_s = 500; span_s < 1000000; span_s *= 40) {
        assert_same_views(pair, query_of(HISTORY_PEAK, EPOCH_S, EPOCH_S + span_s, 500, 700));
        assert_same_views(pair, query_of(HISTORY_MEAN, EPOCH_S, EPOCH_S + span_s, 500, 700));
    }
}

static void shares_and_gain_survive_the_codec(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) rows = history_rows_new();
    g_ptr_array_add(rows, row_at(3, 1e6));
    g_autoptr(GBytes) bytes = row_codec_encode(rows);
    g_autoptr(GPtrArray) decoded = row_codec_decode(bytes, &(struct error){0});
    const struct history_row *row = decoded->pdata[0];
    assert_near(share_dequantize(row->shares[2 * LOUD_BIN]), 0.25, 1e-6);
    assert_near(share_dequantize(row->shares[2 * LOUD_BIN + 2]), 0, 0);
    assert_true(row->grid.gain_db == 20.7 && isnan(row->grid.calibration_db));

    for (size_t size = 1; size < g_bytes_get_size(bytes); size += 5) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, size);
        assert_null(row_codec_decode(cut, &(struct error){0}));
    }
}

static void a_thin_link_gets_merged_bins_that_keep_their_peak(void **state)
{
    struct pair *pair = *state;
    record_original(pair, 100);
    copy_part(pair, (struct row_period){EPOCH_S + 98, EPOCH_S + 100}, 600);
    fill_gaps(pair, 600);
    struct history_view view = read_view(pair->copy, query_of(HISTORY_PEAK, NAN, NAN, 100, 4096));
    assert_true(view.bins.count <= 600 && view.rows == 100);
    assert_near(level_at(&view, EPOCH_S + 45, 1e6 + LOUD_BIN * 1000), -8, 0.01);
    history_view_clear(&view);
}

static void what_the_quota_left_only_coarsely_is_copied_so(void **state)
{
    struct pair *pair = *state;
    record_original(pair, 190);
    g_autofree char *path = database_path(&history_schema, pair->original);
    run_sql(path, "DELETE FROM pieces WHERE tier = 0 AND is_rolled");
    copy_part(pair, (struct row_period){EPOCH_S + 189, EPOCH_S + 190}, 1 << 20);
    fill_gaps(pair, 1 << 20);
    assert_near(observed_s(pair->copy), 190, 0);
    assert_same_views(pair, query_of(HISTORY_PEAK, EPOCH_S, EPOCH_S + 190, 38, 700));
}

static void rows_of_a_clock_that_was_ahead_make_way(void **state)
{
    struct pair *pair = *state;
    for (int second = 0; second < 40; second++)
        g_ptr_array_add(pair->recent, row_at(second < 20 ? second : second + 100, 1e6));
    copy_part(pair, (struct row_period){EPOCH_S + 138, EPOCH_S + 140}, 1 << 20);
    fill_gaps(pair, 1 << 20);
    assert_near(observed_s(pair->copy), 40, 0);

    g_ptr_array_set_size(pair->recent, 0);
    record_original(pair, 150);
    for (int second = 42; second <= 150; second += 108) {
        pair->present_s = EPOCH_S + second;
        copy_part(pair, (struct row_period){pair->present_s - 2, pair->present_s}, 1 << 20);
        fill_gaps(pair, 1 << 20);
        assert_near(observed_s(pair->copy), second, 0);
    }
    assert_same_views(pair, query_of(HISTORY_PEAK, EPOCH_S, EPOCH_S + 150, 150, 700));
}

#define pair_test(test) cmocka_unit_test_setup_teardown(test, create_pair, remove_pair)

int main(void)
{
    const struct CMUnitTest tests[] = {
        pair_test(periods_in_any_order_give_each_row_once),
        cmocka_unit_test(shares_and_gain_survive_the_codec),
        pair_test(rows_of_a_clock_that_was_ahead_make_way),
        pair_test(a_thin_link_gets_merged_bins_that_keep_their_peak),
        pair_test(what_the_quota_left_only_coarsely_is_copied_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

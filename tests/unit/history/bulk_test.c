#include "features/history/store/bulk.h"
#include "support/history.h"

enum {
    BINS = 3000,
    ROWS = 900, /* more than a batch */
    PERIOD_S = 10,
    PHASE_S = 3,
};

static float level_of(int row, int bin)
{
    return (row + bin) % 97 == 0 ? NAN : -0.25F * (float)((row * 7 + bin) % 200);
}

/* A stride that shares no factor with the count visits each row once. */
static struct history_bulk_counts import(const char *folder, int count, int stride)
{
    struct error err;
    struct history_bulk *bulk = history_bulk_open(folder, -1, &err);
    assert_non_null(bulk);
    for (int i = 0; i < count; i++) {
        int row = i * stride % count;
        float levels_db[BINS];
        for (int bin = 0; bin < BINS; bin++)
            levels_db[bin] = level_of(row, bin);
        struct history_bulk_row each = {(double)EPOCH_S + PHASE_S + (row + 1) * PERIOD_S,
                                        PERIOD_S,
                                        {88e6, 1e3, BINS},
                                        levels_db,
                                        NAN,
                                        0};
        assert_true(history_bulk_add(bulk, &each, &err));
    }
    struct history_bulk_counts counts;
    assert_true(history_bulk_finish(bulk, &counts, &err));
    history_bulk_close(bulk);
    return counts;
}

static char *checksum(const char *folder)
{
    g_autofree char *path = database_path(&history_schema, folder), *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, (guchar *)bytes, size);
}

static void rows_in_any_order_come_back_as_they_were_and_only_once(void **state)
{
    assert_int_equal(import(*state, 101, 100).added, 101);
    struct history_bulk_counts counts = import(*state, ROWS, 337);
    assert_int_equal(counts.known, 101);
    assert_int_equal(counts.added, ROWS - 101);
    g_autofree char *before = checksum(*state);
    assert_int_equal(import(*state, ROWS, 1).known, ROWS);
    g_autofree char *after = checksum(*state);
    assert_string_equal(before, after);

    struct history_view view = read_view(*state, query_of(HISTORY_MEAN, NAN, NAN, 1000, BINS));
    assert_true(g_str_equal(view.unit, "dB") && view.from_s == EPOCH_S + PHASE_S &&
                view.row_s == PERIOD_S);
    assert_true(view.rows == ROWS && view.bins.count == BINS);
    for (int i = 0; i < ROWS * BINS; i++) {
        float expected_db = level_of(i / BINS, i % BINS);
        assert_true(isnan(expected_db) ? isnan(view.levels_db[i])
                                       : fabsf(view.levels_db[i] - expected_db) < 0.01F);
    }
    history_view_clear(&view);

    double sum = 0, count = 0;
    for (int row = 0; row < ROWS; row++) {
        if (!isnan(level_of(row, 5))) {
            sum += pow(10, level_of(row, 5) / 10);
            count++;
        }
    }
    view = read_view(*state, query_of(HISTORY_MEAN, EPOCH_S, EPOCH_S + 1e8, 1, BINS));
    assert_near(view.levels_db[5], 10 * log10(sum / count), 0.3);
    history_view_clear(&view);
}

/* Adds or takes out a log with ten minutes of rows in each of the hours whose bit is set. */
static void apply_log(const char *folder, int64_t run, unsigned hours, bool is_undo)
{
    struct error err;
    struct history_bulk *bulk = history_bulk_open(folder, run, &err);
    if (is_undo)
        history_bulk_begin_undo(bulk);
    for (int i = 0; i < 8 * 60; i++) {
        int hour = i / 60;
        double end_s = (double)EPOCH_S + hour * 3600 + (i % 60 + 1) * PERIOD_S;
        struct history_bulk_row row = {end_s, PERIOD_S, {88e6, 1e3, 2}, (float[]){-10, -20},
                                       end_s, 88e6};
        if (hours >> hour & 1 && is_undo)
            history_bulk_undo_row(bulk, &row);
        else if (hours >> hour & 1)
            assert_true(history_bulk_add(bulk, &row, &err));
    }
    assert_true(is_undo ? history_bulk_finish_undo(bulk, &(bool){0}, &err)
                        : history_bulk_finish(bulk, &(struct history_bulk_counts){0}, &err));
    history_bulk_close(bulk);
}

static void undoing_a_log_of_format_1_spares_another_in_its_pause(void **state)
{
    const unsigned undone = 0x2b, spared = 0x04; /* hours 0, 1, 3 and 5; hour 2 */
    apply_log(*state, 0, undone | spared, false);
    struct database *db = open_history(*state);
    database_exec(db, "INSERT INTO imported SELECT block, bins, start_hz, bin_hz, seconds"
                      " FROM imported_by_run; DELETE FROM imported_by_run");
    assert_true(database_is_ok(db));
    database_close(db);

    apply_log(*state, -1, undone, true);
    for (uint32_t rows = 8; rows <= 2880; rows *= 360) {
        g_auto(HistoryView) view =
            read_view(*state, query_of(HISTORY_MEAN, EPOCH_S, EPOCH_S + 8 * 3600, rows, 2));
        assert_non_null(view.levels_db);
        for (int hour = 0; hour < 8; hour++)
            assert_int_equal(!isnan(level_at(&view, EPOCH_S + hour * 3600 + 300, 88e6)),
                             spared >> hour & 1);
    }
}

static void an_impossible_row_is_refused(void **state)
{
    struct error err;
    struct history_bulk *bulk = history_bulk_open(*state, -1, &err);
    const struct history_bulk_row rows[] = {{NAN, 1, {0, 1, 1}, NULL, NAN, 0},
                                            {1e300, 1, {0, 1, 1}, NULL, NAN, 0},
                                            {0, 1, {0, 0, 1}, NULL, NAN, 0},
                                            {0, 1, {0, 1, 0}, NULL, NAN, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_false(history_bulk_add(bulk, &rows[i], &err));
    history_bulk_close(bulk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(rows_in_any_order_come_back_as_they_were_and_only_once),
        folder_test(undoing_a_log_of_format_1_spares_another_in_its_pause),
        folder_test(an_impossible_row_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

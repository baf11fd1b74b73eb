#include "features/history/store/writer.h"

#include "support/history.h"

static void rows_show_before_and_after_they_are_written(void **state)
{
    struct history_writer *writer = history_writer_create(*state, 1 << 30, &(struct error){0});
    history_writer_add(writer, row_with(grid_at(1e6, 4096), EPOCH_S, 0, 1, 1), 0);
    wait_until(history_writer_status(writer).rows_written == 1);
    history_writer_add(writer, row_with(grid_at(1e6, 4096), EPOCH_S + 1, 0, 1, 1), -INFINITY);
    g_autoptr(GPtrArray) recent = history_writer_recent(writer);
    assert_int_equal(recent->len, 1);
    struct history_summary summary = history_writer_status(writer).summary;
    assert_true(summary.from_s == EPOCH_S && summary.to_s == EPOCH_S + 2 && summary.bytes > 0);
    history_writer_destroy(writer);

    struct history_view view = read_view(*state, query_of(HISTORY_PEAK, NAN, NAN, 10, 1));
    assert_true(view.rows == 2 && view.levels_db[0] == 0 && view.levels_db[1] == 0);
    history_view_clear(&view);
}

static void the_quota_spares_a_history_that_is_not_being_recorded(void **state)
{
    struct history_writer *writer = history_writer_create(*state, 1 << 30, &(struct error){0});
    history_writer_add(writer, row_with(grid_at(1e6, 4096), EPOCH_S, 0, 1, 1), 0);
    history_writer_destroy(writer);
    g_autofree char *path = database_path(&history_schema, *state);
    g_autoptr(GBytes) before = read_file(path);

    writer = history_writer_create(*state, 1000, &(struct error){0});
    assert_near(history_writer_status(writer).summary.from_s, EPOCH_S, 0);
    history_writer_destroy(writer);
    g_autoptr(GBytes) after = read_file(path);
    assert_true(g_bytes_equal(before, after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(rows_show_before_and_after_they_are_written),
        folder_test(the_quota_spares_a_history_that_is_not_being_recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "features/history/store/writer.h"
#include "support/history.h"

static atomic_int write_errno;

static ssize_t failing_write(int descriptor, const void *bytes, size_t count, off_t offset)
{
    errno = atomic_load(&write_errno);
    return errno ? -1 : pwrite(descriptor, bytes, count, offset);
}

/* It is due at once. */
static void add_second(struct history_writer *history_writer, int second)
{
    history_writer_add(history_writer, row_with(grid_at(1e6, 4096), EPOCH_S + second, 0, 1, 1),
                       HISTORY_WRITER_BATCH_S);
}

/* `error` is a part of its text, or NULL for none. */
static struct history_writer_status wait_for(struct history_writer *history_writer, uint64_t rows,
                                             const char *error)
{
    for (double deadline_s = clock_monotonic_s() + 60;; clock_sleep_s(0.005)) {
        struct history_writer_status status = history_writer_status(history_writer);
        if (status.rows_written + status.rows_dropped >= rows &&
            (error ? strstr(status.failure.text, error) != NULL
                   : status.failure.code == ERROR_NONE))
            return status;
        if (clock_monotonic_s() > deadline_s)
            fail_msg("still \"%s\"", status.failure.text);
    }
}

static void a_failing_disk_stops_it_with_a_cause_and_it_resumes(void **state)
{
    struct history_writer *history_writer =
        history_writer_create("main", *state, 1 << 30, &(struct error){0});
    add_second(history_writer, 0);
    wait_for(history_writer, 1, NULL);
    atomic_store(&write_errno, ENOSPC);
    add_second(history_writer, 1);
    wait_for(history_writer, 1, "full");
    atomic_store(&write_errno, EROFS);
    for (int second = 2; second < 300; second++)
        add_second(history_writer, second);
    wait_for(history_writer, 1, "read-only");
    atomic_store(&write_errno, 0);
    struct history_writer_status status = wait_for(history_writer, 300, NULL);
    assert_in_range(status.rows_written, 100, 140);
    history_writer_destroy(history_writer);

    struct history_view view = read_view(*state, query_of(HISTORY_PEAK, NAN, NAN, 300, 1));
    assert_true(view.rows == 300 && view.levels_db[0] == 0 && view.levels_db[299] == 0);
    assert_true(isnan(view.levels_db[1]));
    g_free(view.levels_db);
}

static GBytes *read_file(const char *path)
{
    char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

static void spoil(const char *path, int how)
{
    size_t size = 0;
    g_autofree char *bytes = g_bytes_unref_to_data(read_file(path), &size);
    const size_t version_at = 63, application_at = 68, page = 4096;
    if (how == 0)
        bytes[version_at]++;
    else if (how == 1)
        bytes[application_at]++;
    else if (how == 2)
        memset(bytes, 'x', size);
    else if (how == 3)
        size -= 2 * page;
    else
        memset(bytes + size - 3 * page, 0, 3 * page);
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void a_newer_foreign_or_damaged_file_is_left_as_it_is(void **state)
{
    g_autofree char *path = g_build_filename(*state, DATABASE_FILE, NULL);
    const char *const causes[] = {"newer", "not a history", "damaged", "damaged", "damaged"};
    for (int how = 0; how < (int)G_N_ELEMENTS(causes); how++) {
        g_remove(path);
        struct history_writer *history_writer =
            history_writer_create("main", *state, 1 << 30, &(struct error){0});
        add_second(history_writer, 0);
        history_writer_destroy(history_writer);
        spoil(path, how);
        g_autoptr(GBytes) before = read_file(path);

        history_writer = history_writer_create("main", *state, 1 << 30, &(struct error){0});
        add_second(history_writer, 1);
        assert_int_equal(wait_for(history_writer, 0, causes[how]).rows_written, 0);
        history_writer_destroy(history_writer);
        g_autoptr(GBytes) after = read_file(path);
        assert_true(g_bytes_equal(before, after));
    }
}

static void a_file_that_is_deleted_is_made_anew(void **state)
{
    g_autofree char *path = g_build_filename(*state, DATABASE_FILE, NULL);
    struct history_writer *history_writer =
        history_writer_create("main", *state, 1 << 30, &(struct error){0});
    add_second(history_writer, 0);
    wait_for(history_writer, 1, NULL);
    g_remove(path);
    add_second(history_writer, 1);
    wait_for(history_writer, 2, NULL);
    struct history_view view = read_view(*state, query_of(HISTORY_PEAK, NAN, NAN, 10, 1));
    assert_true(view.rows == 1 && view.from_s == EPOCH_S + 1);
    g_free(view.levels_db);
    history_writer_destroy(history_writer);
}

int main(void)
{
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)failing_write);
    const struct CMUnitTest tests[] = {
        history_test(a_failing_disk_stops_it_with_a_cause_and_it_resumes),
        history_test(a_newer_foreign_or_damaged_file_is_left_as_it_is),
        history_test(a_file_that_is_deleted_is_made_anew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

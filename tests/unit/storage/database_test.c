#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "test_schema.h"

enum {
    COUNT = 12,
    SUM = COUNT * (COUNT + 1) / 2,
    PAGE_BYTES = 4096,
};

/* After so many more writes the disk is full, or the process is killed. */
static int writes_left = -1;
static bool is_killed_then;

static ssize_t limited_write(int descriptor, const void *bytes, size_t count, off_t offset)
{
    if (writes_left == 0 && is_killed_then)
        raise(SIGKILL);
    errno = ENOSPC;
    if (writes_left == 0)
        return -1;
    writes_left -= writes_left > 0;
    return pwrite(descriptor, bytes, count, offset);
}

static void assert_fails_with(struct database *db, const char *part, bool is_rejected)
{
    struct error err;
    assert_false(database_check(db, &err));
    assert_contains(err.text, part);
    assert_null(strchr(err.text, '/'));
    assert_int_equal(database_is_rejected(db), is_rejected);
}

static void an_old_file_is_not_read_until_it_is_migrated(void **state)
{
    assert_null(database_open_reader(&new_schema, *state));
    create_old_file(*state, COUNT, 0);
    struct database *reader = database_open_reader(&new_schema, *state);
    assert_int_equal(sum_of(reader), 0);
    assert_fails_with(reader, "not been upgraded", false);
    database_close(reader);

    struct database *old_reader = database_open_reader(&old_schema, *state);
    struct database *old_writer = open_prepared(&old_schema, *state);
    for (int i = 0; i < 2; i++) {
        database_close(open_prepared(&new_schema, *state));
        assert_int_equal(read_sum(&new_schema, *state), 10 * SUM);
    }
    assert_int_equal(sum_of(old_reader), SUM); /* from its snapshot */
    database_begin(old_writer);
    assert_fails_with(old_writer, "newer", true);
    database_close(old_reader);
    database_close(old_writer);
}

static bool migrate_within(const char *folder, int writes)
{
    writes_left = writes;
    struct database *db = open_prepared(&new_schema, folder);
    bool ok = database_is_ok(db);
    if (!ok)
        assert_false(database_is_rejected(db));
    database_close(db);
    writes_left = -1;
    return ok;
}

static bool migrate_until_killed(const char *folder, int writes)
{
    pid_t child = fork();
    if (child == 0) {
        is_killed_then = true;
        _exit(!migrate_within(folder, writes));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status == 0;
}

static void interrupt_at_each_write(const char *folder, bool (*migrate)(const char *, int))
{
    create_old_file(folder, COUNT, 1000);
    g_autofree char *path = database_path(&old_schema, folder);
    g_autoptr(GBytes) old_file = read_file(path);
    bool has_seen_format[4] = {0};
    for (int writes = 0, is_done = false; !is_done; writes++) {
        visit_files(folder, true);
        g_file_set_contents_full(path, g_bytes_get_data(old_file, NULL),
                                 (gssize)g_bytes_get_size(old_file), 0, 0600, NULL);
        is_done = migrate(folder, writes);
        struct database *db = database_open(&new_schema, folder, 0);
        int format = database_format(db);
        assert_in_range(format, 1, 3);
        has_seen_format[format] = true;
        assert_int_equal(sum_of(db), format == 1 ? SUM : 10 * SUM);
        database_prepare(db, NULL);
        assert_int_equal(sum_of(db), 10 * SUM);
        assert_int_equal(database_format(db), 3);
        database_close(db);
    }
    assert_true(has_seen_format[1] && has_seen_format[2] && has_seen_format[3]);
}

static void a_migration_survives_a_full_disk_at_any_write(void **state)
{
    interrupt_at_each_write(*state, migrate_within);
}

static void a_migration_survives_a_kill_at_any_write(void **state)
{
    interrupt_at_each_write(*state, migrate_until_killed);
}

static void preparing_gives_up_at_its_deadline(void **state)
{
    create_old_file(*state, 20000, 0);
    struct database *db = database_open(&new_schema, *state, 0);
    _Atomic double deadline_s = 0;
    database_prepare(db, &deadline_s);
    assert_fails_with(db, "interrupted", false);
    database_close(db);
    assert_int_equal(read_sum(&old_schema, *state), 20000 * 20001 / 2);
}

static void spoil(const char *path, int how)
{
    size_t size = 0;
    g_autofree char *bytes = g_bytes_unref_to_data(read_file(path), &size);
    const size_t version_at = 63, application_at = 68;
    if (how == 0)
        bytes[version_at] = 4;
    else if (how == 1)
        bytes[application_at]++;
    else if (how == 2)
        memset(bytes, 'x', size);
    else if (how == 3)
        size -= PAGE_BYTES;
    else
        memset(&bytes[(size_t)3 * PAGE_BYTES], 0, PAGE_BYTES);
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static void a_newer_foreign_or_damaged_file_is_left_untouched(void **state)
{
    g_autofree char *path = database_path(&new_schema, *state);
    const char *const causes[] = {"newer", "another program", "damaged", "damaged", "damaged"};
    for (int how = 0; how < (int)G_N_ELEMENTS(causes); how++) {
        create_old_file(*state, COUNT, 1000);
        spoil(path, how);
        g_autoptr(GBytes) before = read_file(path);
        struct database *db = open_prepared(&new_schema, *state);
        assert_fails_with(db, causes[how], true);
        database_close(db);
        g_autoptr(GBytes) after = read_file(path);
        assert_true(g_bytes_equal(before, after));
    }
}

static void of_a_large_file_only_the_named_table_is_checked(void **state)
{
    g_autofree char *path = database_path(&old_schema, *state);
    create_old_file(*state, COUNT, 1000);
    run_sql(path, "CREATE TABLE other(x); INSERT INTO other VALUES(1)");
    spoil(path, 4); /* the fourth page is the root of `other` */
    struct database_schema schema = old_schema;
    for (int is_damaged = 0; is_damaged < 2; is_damaged++) {
        assert_int_equal(truncate(path, 33 << 20), 0);
        schema.checked_table = is_damaged ? "other" : "numbers";
        struct database *db = database_open(&schema, *state, 0);
        database_prepare(db, NULL);
        assert_int_equal(database_is_rejected(db), is_damaged);
        database_close(db);
    }
}

static void a_limit_on_file_size_is_a_full_disk_and_can_be_recovered_from(void **state)
{
    create_old_file(*state, COUNT, 0);
    struct database *db = open_prepared(&old_schema, *state);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    for (int is_limited = 1; is_limited >= 0; is_limited--) {
        setrlimit(RLIMIT_FSIZE,
                  &(struct rlimit){is_limited ? 65536 : usual.rlim_cur, usual.rlim_max});
        database_begin(db);
        database_run(db, "INSERT INTO numbers VALUES(1, zeroblob(100000))", NO_VALUES);
        database_commit(db);
        setrlimit(RLIMIT_FSIZE, &usual);
        if (is_limited) {
            assert_fails_with(db, "the disk is full", false);
            assert_true(database_recover(db));
        }
    }
    database_close(db);
    assert_int_equal(read_sum(&old_schema, *state), SUM + 1);
}

int main(void)
{
    replace_pwrite(limited_write);
    const struct CMUnitTest tests[] = {
        folder_test(an_old_file_is_not_read_until_it_is_migrated),
        folder_test(a_migration_survives_a_full_disk_at_any_write),
        folder_test(a_migration_survives_a_kill_at_any_write),
        folder_test(preparing_gives_up_at_its_deadline),
        folder_test(a_newer_foreign_or_damaged_file_is_left_untouched),
        folder_test(of_a_large_file_only_the_named_table_is_checked),
        folder_test(a_limit_on_file_size_is_a_full_disk_and_can_be_recovered_from),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

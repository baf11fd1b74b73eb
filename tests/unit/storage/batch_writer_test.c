#include "storage/batch_writer.h"

#include <math.h>

#include "test_schema.h"

enum {
    CAPACITY = 10
};

static atomic_int write_errno;

static ssize_t failing_write(int descriptor, const void *bytes, size_t count, off_t offset)
{
    errno = write_errno;
    return errno ? -1 : pwrite(descriptor, bytes, count, offset);
}

static void summarize(struct database *db, void *sum)
{
    *(int64_t *)sum = db ? sum_of(db) : 0;
}

static bool write_numbers(void *context G_GNUC_UNUSED, struct database *db,
                          const struct batch *batch)
{
    for (guint i = 0; i < batch->items->len; i++)
        database_run(db, "INSERT INTO numbers(value) VALUES(?)",
                     VALUES(*(int *)batch->items->pdata[i]));
    summarize(db, batch->summary);
    return false;
}

static void *copy_number(void *number)
{
    return g_memdup2(number, sizeof(int));
}

static struct batch_writer *create_writer(const char *folder)
{
    struct batch_writer_config config = {
        .schema = &new_schema,
        .folder = folder,
        .quota_bytes = 1 << 30,
        .queue = {.capacity = CAPACITY, .overflow = QUEUE_DROP_OLDEST, .free_item = g_free},
        .full_batch = CAPACITY / 2,
        .copy_item = copy_number,
        .summary_bytes = sizeof(int64_t),
        .summarize = summarize,
        .write = write_numbers};
    struct batch_writer *writer = batch_writer_create(&config, &(struct error){0});
    assert_non_null(writer);
    return writer;
}

static void add(struct batch_writer *writer, int number, double max_delay_s)
{
    batch_writer_add(writer, copy_number(&number), max_delay_s);
}

static int64_t summary_of(struct batch_writer *writer)
{
    int64_t sum = 0;
    batch_writer_get_status(writer, &sum);
    return sum;
}

static void wait_for_written(struct batch_writer *writer, uint64_t count)
{
    wait_until(batch_writer_get_status(writer, NULL).written == count);
}

/* Cuts the pauses between retries short. `part` is of the error's text, or NULL for no error. */
static struct batch_writer_status retry_until(struct batch_writer *writer, const char *part)
{
    for (;; g_usleep(1000)) {
        struct batch_writer_status status = batch_writer_get_status(writer, NULL);
        if (part ? strstr(status.error.text, part) != NULL : status.error.code == ERROR_NONE)
            return status;
        batch_writer_wake(writer);
    }
}

static void nothing_is_created_before_the_first_item(void **state)
{
    batch_writer_destroy(create_writer(*state));
    g_autoptr(GDir) listing = g_dir_open(*state, 0, NULL);
    assert_null(g_dir_read_name(listing));
}

static void items_wait_until_they_are_due_or_a_batch_is_full_or_it_closes(void **state)
{
    struct batch_writer *writer = create_writer(*state);
    add(writer, 1, INFINITY);
    wait_for_written(writer, 1);
    add(writer, 2, INFINITY);
    g_autoptr(GPtrArray) pending = batch_writer_pending(writer);
    assert_true(pending->len == 1 && *(int *)pending->pdata[0] == 2);
    assert_int_equal(read_sum(&new_schema, *state), 1);
    add(writer, 3, 0.01);
    wait_for_written(writer, 3);
    assert_int_equal(summary_of(writer), 6);
    for (int i = 0; i < CAPACITY / 2; i++)
        add(writer, 10, INFINITY);
    wait_for_written(writer, 3 + CAPACITY / 2);
    add(writer, 100, INFINITY);
    batch_writer_destroy(writer);
    assert_int_equal(read_sum(&new_schema, *state), 156);
}

static void the_newest_items_outlast_a_failing_disk_and_the_rest_are_counted(void **state)
{
    struct batch_writer *writer = create_writer(*state);
    add(writer, 1000, 0);
    wait_for_written(writer, 1);
    write_errno = ENOSPC;
    add(writer, 1, 0);
    retry_until(writer, "the disk is full");
    for (int number = 2; number <= 30; number++)
        add(writer, number, 0);
    write_errno = EROFS;
    retry_until(writer, "read-only");
    assert_int_equal(summary_of(writer), 1000);
    write_errno = 0;
    struct batch_writer_status status = retry_until(writer, NULL);
    assert_int_equal(status.written, 1 + CAPACITY);
    assert_int_equal(status.dropped, 30 - CAPACITY);
    assert_int_equal(read_sum(&new_schema, *state), 1000 + (21 + 30) * CAPACITY / 2);
    batch_writer_destroy(writer);
}

static void a_rejected_file_is_replaced_once_it_is_moved_away(void **state)
{
    g_autofree char *path = database_path(&new_schema, *state);
    assert_true(g_file_set_contents(path, "neither empty nor a database", -1, NULL));
    struct batch_writer *writer = create_writer(*state);
    add(writer, 5, 0);
    retry_until(writer, "damaged");
    assert_false(batch_writer_check_file(writer, &(struct error){0}));
    g_remove(path);
    assert_true(batch_writer_check_file(writer, &(struct error){0}));
    wait_for_written(writer, 1); /* by its own retry */
    assert_int_equal(read_sum(&new_schema, *state), 5);
    batch_writer_destroy(writer);
}

static void a_deleted_file_is_created_anew(void **state)
{
    g_autofree char *path = database_path(&new_schema, *state);
    struct batch_writer *writer = create_writer(*state);
    add(writer, 1, 0);
    wait_for_written(writer, 1);
    g_remove(path);
    add(writer, 2, 0);
    wait_for_written(writer, 2);
    assert_int_equal(read_sum(&new_schema, *state), 2);
    batch_writer_destroy(writer);
}

static void a_second_writer_waits_its_turn_but_a_plain_connection_need_not(void **state)
{
    struct batch_writer *first = create_writer(*state), *second = create_writer(*state);
    add(first, 1, 0);
    wait_for_written(first, 1);
    add(second, 10, 0);
    retry_until(second, "another spectrumd");

    struct database *db = open_prepared(&new_schema, *state);
    database_run(db, "INSERT INTO numbers(value) VALUES(100)", NO_VALUES);
    database_close(db);
    batch_writer_wake(first);
    wait_until(summary_of(first) == 101);

    batch_writer_destroy(first);
    retry_until(second, NULL);
    assert_int_equal(summary_of(second), 111);
    batch_writer_destroy(second);
}

static void an_old_file_is_migrated_although_no_item_comes(void **state)
{
    create_old_file(*state, 3, 0);
    write_errno = ENOSPC;
    struct batch_writer *writer = create_writer(*state);
    retry_until(writer, "the disk is full");
    write_errno = 0;
    retry_until(writer, NULL);
    assert_int_equal(summary_of(writer), 60);
    assert_int_equal(read_sum(&new_schema, *state), 60);
    batch_writer_destroy(writer);
}

int main(void)
{
    replace_pwrite(failing_write);
    const struct CMUnitTest tests[] = {
        folder_test(nothing_is_created_before_the_first_item),
        folder_test(items_wait_until_they_are_due_or_a_batch_is_full_or_it_closes),
        folder_test(the_newest_items_outlast_a_failing_disk_and_the_rest_are_counted),
        folder_test(a_rejected_file_is_replaced_once_it_is_moved_away),
        folder_test(a_deleted_file_is_created_anew),
        folder_test(a_second_writer_waits_its_turn_but_a_plain_connection_need_not),
        folder_test(an_old_file_is_migrated_although_no_item_comes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

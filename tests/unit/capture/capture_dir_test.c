#include "features/capture/capture_dir.h"

#include <glib/gstdio.h>
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utime.h>

#include "support/unit.h"

enum {
    COUNT = 50000,
    QUOTA_BYTES = 350000,
};

static int make_folder(void **state)
{
    *state = g_dir_make_tmp("captures-XXXXXX", NULL);
    return 0;
}

static unsigned visit_files(const char *folder, bool removes)
{
    unsigned count = 0;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing)); count++) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (removes)
            g_remove(path);
    }
    return count;
}

static int remove_folder(void **state)
{
    visit_files(*state, true);
    g_rmdir(*state);
    g_free(*state);
    return 0;
}

/* The samples from position COUNT on are gone. */
static bool read_pairs(void *context G_GNUC_UNUSED, uint64_t position, void *samples, size_t count)
{
    for (size_t i = 0; i < 2 * count; i++)
        ((unsigned char *)samples)[i] = i % 2 ? 'Q' : 'I';
    return position + count <= COUNT;
}

static enum error_code save(struct capture_dir *dir, uint64_t id, uint64_t count,
                            enum iq_capture_container container)
{
    struct iq_capture_segment segment = {
        .count = count,
        .tuning = {.frequency_hz = 10489550001, .sample_rate_hz = 222222},
        .swap_iq = true};
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof segment);
    g_array_append_val(segments, segment);
    struct iq_capture capture = {IQ_CS8, segments, .read = read_pairs};
    struct error err;
    struct iq_capture about = {.notes = &(struct iq_capture_note){.sample_count = 1}, 1};
    struct capture_file *file = capture_file_create(dir, container);
    bool ok =
        capture_file_append(file, &capture, &err) && capture_file_finish(file, id, &about, &err);
    capture_file_destroy(file);
    return ok ? ERROR_NONE : err.code;
}

static void touch(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    assert_true(g_file_set_contents(path, "x", -1, NULL));
}

static void the_quota_removes_only_the_oldest_captures(void **state)
{
    touch(*state, "g1_keep_this.cu8");
    touch(*state, ".partial-1");
    struct capture_dir *dir = capture_dir_open(*state, QUOTA_BYTES);
    for (uint64_t id = 8; id <= 12; id++)
        assert_int_equal(save(dir, id, COUNT, id % 2 ? IQ_CAPTURE_RAW : IQ_CAPTURE_SIGMF),
                         ERROR_NONE);
    capture_dir_destroy(dir);

    dir = capture_dir_open(*state, QUOTA_BYTES);
    struct capture_dir_status status = capture_dir_get_status(dir);
    assert_true(status.count == 3 && status.oldest == 10 && status.newest == 12);
    assert_in_range(status.bytes, 3 * 2 * COUNT, QUOTA_BYTES);
    g_autofree char *name = capture_dir_name_of(dir, 11);
    assert_string_equal(name, "g11_10489.550001M_222.222k.cs8");
    capture_dir_set_quota(dir, 1);
    capture_dir_trim(dir);
    assert_int_equal(visit_files(*state, false), 1);
    capture_dir_destroy(dir);
}

/* Saves a capture, and dates it that many hours back. */
static void save_long_ago(const char *folder, uint64_t id, uint64_t count, int hours)
{
    struct capture_dir *dir = capture_dir_open(folder, QUOTA_BYTES);
    assert_int_equal(save(dir, id, count, IQ_CAPTURE_RAW), ERROR_NONE);
    g_autofree char *name = capture_dir_name_of(dir, id);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    time_t then = time(NULL) - (time_t)hours * 3600;
    assert_int_equal(utime(path, &(struct utimbuf){then, then}), 0);
    capture_dir_destroy(dir);
}

static struct capture_dir_status status_of(const char *folder)
{
    struct capture_dir *dir = capture_dir_open(folder, QUOTA_BYTES);
    struct capture_dir_status status = capture_dir_get_status(dir);
    capture_dir_destroy(dir);
    return status;
}

static void a_noisy_hour_does_not_push_out_the_others(void **state)
{
    uint64_t id = 1;
    for (; id <= 5; id++)
        save_long_ago(*state, id, 10000, 100 - 2 * (int)id);
    for (; id <= 50; id++)
        save_long_ago(*state, id, 10000, 80);
    assert_true(status_of(*state).oldest == 1 && status_of(*state).count == 17);
    /* The quiet hours that follow take their room from the noisy one first, and then by age. */
    for (; id <= 55; id++)
        save_long_ago(*state, id, 10000, 180 - 2 * (int)id);
    assert_int_equal(status_of(*state).oldest, 1);
    for (; id <= 80; id++)
        save_long_ago(*state, id, 10000, 180 - 2 * (int)id);
    assert_int_equal(status_of(*state).oldest, 81 - 17);
}

static void without_a_quota_any_number_is_kept(void **state)
{
    touch(*state, "first");
    g_autofree char *first = g_build_filename(*state, "first", NULL);
    for (int i = 1; i <= 10000; i++) {
        g_autofree char *path = g_strdup_printf("%s/g%d_1M_1k.cu8", (char *)*state, i);
        assert_int_equal(link(first, path), 0);
    }
    struct capture_dir *dir = capture_dir_open(*state, INFINITY);
    assert_int_equal(save(dir, 10001, 1, IQ_CAPTURE_RAW), ERROR_NONE);
    assert_int_equal(capture_dir_get_status(dir).count, 10001);
    capture_dir_destroy(dir);
}

static void a_capture_that_fails_leaves_nothing(void **state)
{
    struct capture_dir *dir = capture_dir_open(*state, QUOTA_BYTES);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (enum iq_capture_container container = IQ_CAPTURE_SIGMF; container <= IQ_CAPTURE_RAW;
         container++) {
        assert_int_equal(save(dir, 1, COUNT + 1, container), ERROR_NOT_FOUND);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){COUNT, usual.rlim_max});
        enum error_code code = save(dir, 1, COUNT, container);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(code, ERROR_SYSTEM);
        assert_int_equal(visit_files(*state, false), 0);
    }
    assert_int_equal(capture_dir_get_status(dir).count, 0);
    assert_int_equal(save(dir, 2, COUNT, IQ_CAPTURE_SIGMF), ERROR_NONE);
    capture_dir_destroy(dir);
}

static void an_archive_gives_its_bare_samples(void **state)
{
    static const char name[] = "g7_10489.550001M_222.222k.sigmf";
    struct capture_dir *dir = capture_dir_open(*state, QUOTA_BYTES);
    assert_int_equal(save(dir, 7, 3, IQ_CAPTURE_SIGMF), ERROR_NONE);
    struct iq_capture_download file;
    struct error err;
    assert_false(capture_dir_fetch(dir, "g7/../../token", &file, &err));
    assert_true(capture_dir_fetch(dir, name, &file, &err));
    assert_true(iq_capture_file_unwrap(&file, &err));
    assert_string_equal(file.name, "g7_10489.550001M_222.222k.cs8");
    char samples[7] = "";
    assert_int_equal(file.bytes, 6);
    assert_int_equal(pread(file.fd, samples, 6, (off_t)file.offset), 6);
    assert_string_equal(samples, "QIQIQI");
    close(file.fd);
    g_free(file.name);

    visit_files(*state, true);
    assert_false(capture_dir_fetch(dir, name, &file, &err));
    assert_int_equal(err.code, ERROR_NOT_FOUND);
    assert_int_equal(capture_dir_get_status(dir).bytes, 0);
    capture_dir_destroy(dir);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(the_quota_removes_only_the_oldest_captures),
        IN_A_FOLDER(a_noisy_hour_does_not_push_out_the_others),
        IN_A_FOLDER(without_a_quota_any_number_is_kept),
        IN_A_FOLDER(a_capture_that_fails_leaves_nothing),
        IN_A_FOLDER(an_archive_gives_its_bare_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

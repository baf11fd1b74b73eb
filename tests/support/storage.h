/* For cmocka tests of stores: a temporary folder in *state, and a disk that can fail. */
#pragma once

#include <errno.h>
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "support/unit.h"

/* Returns the size of the folder's files. */
static inline size_t visit_files(const char *folder, bool removes)
{
    size_t bytes = 0;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf file;
        bytes += g_stat(path, &file) == 0 ? (size_t)file.st_size : 0;
        if (removes)
            g_remove(path);
    }
    return bytes;
}

static inline int create_folder(void **state)
{
    *state = g_dir_make_tmp("store-XXXXXX", NULL);
    return *state == NULL;
}

static inline int remove_folder(void **state)
{
    visit_files(*state, true);
    g_rmdir(*state);
    g_free(*state);
    return 0;
}

#define folder_test(test) cmocka_unit_test_setup_teardown(test, create_folder, remove_folder)

static inline GBytes *read_file(const char *path)
{
    char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

static inline void run_sql(const char *path, const char *sql)
{
    sqlite3 *connection = NULL;
    sqlite3_open(path, &connection);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

/* SQLite then writes through `write`. Call it before any thread starts. */
static inline void replace_pwrite(ssize_t (*write)(int, const void *, size_t, off_t))
{
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)write);
}

/* For another thread's work. The test's time limit ends a wait that never does. */
#define wait_until(condition)                                                                      \
    while (!(condition))                                                                           \
    g_usleep(1000)

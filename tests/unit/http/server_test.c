#include "http/server.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/unit.h"

static int opened_fds[256];
static size_t opened_count;
static bool is_racing;

/* Stands in for another thread, which opens a few files whenever an eventfd has just been closed.
 */
int close(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *target = g_file_read_link(link, NULL);
    int result = (int)syscall(SYS_close, fd);
    for (int i = 0; i < 4 && is_racing && g_strcmp0(target, "anon_inode:[eventfd]") == 0; i++)
        opened_fds[opened_count++] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return result;
}

static void test_stopping_closes_no_file_of_another_thread(void **state G_GNUC_UNUSED)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct error err;
    struct http_server *server = http_server_create(
        &loop, &(struct http_config){.listen = "127.0.0.1:0"}, &(struct http_handlers){0}, &err);
    assert_non_null(server);
    uv_run(&loop, UV_RUN_NOWAIT);

    is_racing = true;
    http_server_close(server);
    uv_run(&loop, UV_RUN_DEFAULT);
    http_server_destroy(server);
    is_racing = false;

    assert_true(opened_count > 0);
    for (size_t i = 0; i < opened_count; i++)
        assert_int_equal(close(opened_fds[i]), 0);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stopping_closes_no_file_of_another_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

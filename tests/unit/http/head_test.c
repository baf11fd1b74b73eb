#include "http/head.h"

#include <glib.h>

#include "support/unit.h"

static int status_of(const char *text)
{
    return head_screen(text, strlen(text)).refusal.status;
}

static void waits_at_every_cut_until_the_blank_line(void **state)
{
    (void)state;
    const char *heads[] = {"GET /a%20b?x=%C2%B5 HTTP/1.1\r\nHost: a\r\n\r\n", "GET / HTTP/1.0\n\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(heads); i++) {
        g_autofree char *request = g_strconcat(heads[i], "body\n\n", NULL);
        size_t size = strlen(heads[i]);
        for (size_t cut = 0; cut <= strlen(request); cut++) {
            struct head_verdict verdict = head_screen(request, cut);
            assert_int_equal(verdict.refusal.status, 0);
            assert_int_equal(verdict.size, cut < size ? 0 : size);
        }
    }
}

static void refuses_what_is_not_a_request(void **state)
{
    (void)state;
    assert_int_equal(status_of("\x16\x03\x01"), 400);
    assert_int_equal(status_of("hello\r\n\r\n"), 400);
    assert_int_equal(status_of("GET /a b HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(status_of("GET a HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(status_of("GET /%zz HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(status_of("GET /%00 HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(status_of("GET /?a=%0a HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(status_of("GET /%ff HTTP/1.1\r\n\r\n"), 400);
    assert_int_equal(status_of("TRACE / HTTP/1.1\r\n\r\n"), 405);
    assert_int_equal(status_of("PRI * HTTP/2.0\r\n\r\n"), 505);
    const char with_nul[] = "GET / HTTP/1.1\r\nA: \0\r\n\r\n";
    assert_int_equal(head_screen(with_nul, sizeof with_nul - 1).refusal.status, 400);
}

static int status_with_size(size_t size)
{
    g_autofree char *filler = g_strnfill(size - strlen("GET / HTTP/1.1\r\nA: \r\n\r\n"), 'a');
    g_autofree char *head = g_strdup_printf("GET / HTTP/1.1\r\nA: %s\r\n\r\n", filler);
    return status_of(head);
}

static int status_with_headers(int count)
{
    g_autoptr(GString) head = g_string_new("GET / HTTP/1.1\r\n");
    for (int i = 0; i < count; i++)
        g_string_append(head, "A: b\r\n");
    return status_of(g_string_append(head, "\r\n")->str);
}

static void limits_are_exact(void **state)
{
    (void)state;
    assert_int_equal(status_with_size(HEAD_MAX_BYTES), 0);
    assert_int_equal(status_with_size(HEAD_MAX_BYTES + 1), 431);
    assert_int_equal(status_with_headers(HEAD_MAX_FIELDS), 0);
    assert_int_equal(status_with_headers(HEAD_MAX_FIELDS + 1), 431);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_at_every_cut_until_the_blank_line),
        cmocka_unit_test(refuses_what_is_not_a_request),
        cmocka_unit_test(limits_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

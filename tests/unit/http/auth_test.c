#include "http/auth.h"

#include <glib/gstdio.h>

#include "support/unit.h"

#define LIST(...)                                                                                  \
    ((struct auth_list){(const char *[]){__VA_ARGS__},                                             \
                        sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

struct fixture {
    char *folder, *state_dir, *token_path;
    struct auth *auth;
    struct error err;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = g_new0(struct fixture, 1);
    fixture->folder = g_dir_make_tmp("auth-XXXXXX", NULL);
    fixture->state_dir = g_build_filename(fixture->folder, "state", NULL);
    fixture->token_path = g_build_filename(fixture->state_dir, "token", NULL);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    auth_destroy(fixture->auth);
    g_remove(fixture->token_path);
    g_remove(fixture->state_dir);
    g_remove(fixture->folder);
    g_free(fixture->token_path);
    g_free(fixture->state_dir);
    g_free(fixture->folder);
    g_free(fixture);
    return 0;
}

static struct auth *create(struct fixture *fixture, struct auth_config config)
{
    auth_destroy(fixture->auth);
    config.state_dir = fixture->state_dir;
    return fixture->auth = auth_create(&config, &fixture->err);
}

static struct auth *create_with_token(struct fixture *fixture, const char *bytes, gssize size)
{
    g_mkdir(fixture->state_dir, 0700);
    assert_true(g_file_set_contents(fixture->token_path, bytes, size, NULL));
    return create(fixture, (struct auth_config){0});
}

static unsigned mode_of(const char *path)
{
    GStatBuf status;
    assert_int_equal(g_stat(path, &status), 0);
    return status.st_mode & 0777;
}

static void token_is_private_random_and_kept(void **state)
{
    struct fixture *fixture = *state;
    g_autofree char *first = g_strdup(auth_token(create(fixture, (struct auth_config){0})));
    assert_true(strlen(first) >= 32);
    assert_int_equal(mode_of(fixture->state_dir), 0700);
    assert_int_equal(mode_of(fixture->token_path), 0600);
    assert_string_equal(auth_token(create(fixture, (struct auth_config){0})), first);
    g_remove(fixture->token_path);
    assert_string_not_equal(auth_token(create(fixture, (struct auth_config){0})), first);
}

static void token_file_may_come_from_any_editor(void **state)
{
    const char *files[] = {"secret", "secret\n", "secret\r\n", " secret \n\n",
                           "\xef\xbb\xbfsecret"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_string_equal(auth_token(create_with_token(*state, files[i], -1)), "secret");
}

static void unusable_token_file_is_refused_without_showing_it(void **state)
{
    struct fixture *fixture = *state;
    assert_null(create_with_token(fixture, "\r\n", -1));
    assert_contains(fixture->err.text, "is empty");
    assert_null(create_with_token(fixture, "secret\nmore", -1));
    assert_contains(fixture->err.text, "one line");
    assert_null(strstr(fixture->err.text, "secret"));
    assert_null(create_with_token(fixture, "s\0e\0", 4));
    assert_contains(fixture->err.text, "ASCII");
}

static void state_directory_that_is_a_file_is_named(void **state)
{
    struct fixture *fixture = *state;
    assert_true(g_file_set_contents(fixture->state_dir, "", 0, NULL));
    assert_null(create(fixture, (struct auth_config){0}));
    assert_contains(fixture->err.text, fixture->state_dir);
}

static void role_follows_the_authorization_header(void **state)
{
    const struct {
        const char *header;
        enum auth_role role;
    } cases[] = {
        {NULL, AUTH_GUEST},
        {"Basic secret", AUTH_GUEST},
        {"Bearersecret", AUTH_GUEST},
        {"Bearer secret", AUTH_OWNER},
        {"bearer   secret", AUTH_OWNER},
        {"Bearer", AUTH_WRONG_TOKEN},
        {"Bearer secre", AUTH_WRONG_TOKEN},
        {"Bearer secrets", AUTH_WRONG_TOKEN},
        {"Bearer SECRET", AUTH_WRONG_TOKEN},
    };
    struct auth *auth = create_with_token(*state, "secret", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (auth_role(auth, &(struct http_request){.authorization = cases[i].header}) !=
            cases[i].role)
            fail_msg("case %zu has the wrong role", i);
}

static bool takes_host(struct fixture *fixture, const char *host)
{
    return auth_check_host(fixture->auth, &(struct http_request){.host = host}, &fixture->err);
}

static void host_is_an_address_this_machine_or_listed(void **state)
{
    struct fixture *fixture = *state;
    create(fixture, (struct auth_config){.allowed_hosts =
                                             LIST("sdr.example.org", "b.example.", "c.example")});
    const char *good[] = {"127.0.0.1:8750",    "192.0.2.7",  "[::1]:8750",
                          "LocalHost:1",       "localhost.", g_get_host_name(),
                          "sdr.example.org:1", "b.example",  "c.example",
                          "sdr.example.org.",  NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        if (!takes_host(fixture, good[i]))
            fail_msg("%s", fixture->err.text);
    const char *bad[] = {"other.example",
                         "127.0.0.1.other.example",
                         "x.sdr.example.org",
                         "localhost.other.example",
                         "x@localhost",
                         "localhost, other.example",
                         "localhost/x",
                         "localhost:x",
                         "[::1",
                         "."};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        if (takes_host(fixture, bad[i]))
            fail_msg("%s passed", bad[i]);
        assert_int_equal(fixture->err.code, ERROR_FORBIDDEN);
        assert_contains(fixture->err.text, "allowed_hosts");
    }
}

static bool takes_origin(struct fixture *fixture, const char *host, const char *origin)
{
    struct http_request request = {.host = host, .origin = origin};
    return auth_check_origin(fixture->auth, &request, &fixture->err);
}

static void origin_is_the_same_or_listed(void **state)
{
    struct fixture *fixture = *state;
    create(fixture, (struct auth_config){.allowed_origins = LIST("https://club.example")});
    assert_true(takes_origin(fixture, "localhost:8750", NULL));
    assert_true(takes_origin(fixture, "localhost:8750", "http://localhost:8750"));
    assert_true(takes_origin(fixture, "[::1]:8750", "http://[::1]:8750"));
    assert_true(takes_origin(fixture, "sdr.example", "https://SDR.example"));
    assert_true(takes_origin(fixture, "sdr.example:443", "https://sdr.example"));
    assert_true(takes_origin(fixture, "localhost", "https://club.example"));
    const char *bad[] = {"http://localhost:8751", "http://localhost",          "null",
                         "http://club.example",   "https://club.example:8443", "localhost:8750",
                         "https://club.example.x"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        if (takes_origin(fixture, "localhost:8750", bad[i]))
            fail_msg("%s passed", bad[i]);
        assert_int_equal(fixture->err.code, ERROR_FORBIDDEN);
        assert_contains(fixture->err.text, "allowed_origins");
    }
    assert_false(takes_origin(fixture, NULL, "http://localhost"));
}

static void client_is_the_last_hop_that_is_no_proxy(void **state)
{
    const struct {
        const char *peer, *forwarded_for, *client;
        bool is_direct_loopback;
    } cases[] = {
        {"127.0.0.1", NULL, "127.0.0.1", true},
        {"::1", NULL, "::/64", true},
        {"127.0.0.2", "192.0.2.1", "127.0.0.2", false},
        {"198.51.100.1", "127.0.0.1", "198.51.100.1", false},
        {"127.0.0.1", "192.0.2.1", "192.0.2.1", false},
        {"127.0.0.1", "127.0.0.1", "127.0.0.1", false},
        {"127.0.0.1", "192.0.2.9, 192.0.2.1,10.15.255.255", "192.0.2.1", false},
        {"127.0.0.1", "192.0.2.1, 10.16.0.0", "10.16.0.0", false},
        {"::ffff:10.1.2.3", "192.0.2.1, 172.20.9.9, 198.18.7.7", "192.0.2.1", false},
        {"127.0.0.1", "192.0.2.1, unknown", "127.0.0.1", false},
        {"127.0.0.1", "192.0.2.1:50123", "192.0.2.1", false},
        {"127.0.0.1", "::ffff:192.0.2.1", "192.0.2.1", false},
        {"fd00::1", "[2001:db8:1:2:3::4]:443", "2001:db8:1:2::/64", false},
        {"2001:db8:1:2:ffff::1", NULL, "2001:db8:1:2::/64", false},
    };
    struct auth *auth =
        create(*state, (struct auth_config){.trusted_proxies =
                                                LIST("127.0.0.1", "10.0.0.0/12", "fd00::/8",
                                                     "172.20.1.5/16", "::ffff:198.18.0.0/112")});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct http_request request = {.peer = cases[i].peer,
                                       .forwarded_for = cases[i].forwarded_for};
        struct auth_client client = auth_client(auth, &request);
        assert_string_equal(client.address, cases[i].client);
        assert_int_equal(client.is_direct_loopback, cases[i].is_direct_loopback);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(token_is_private_random_and_kept),
        TEST(token_file_may_come_from_any_editor),
        TEST(unusable_token_file_is_refused_without_showing_it),
        TEST(state_directory_that_is_a_file_is_named),
        TEST(role_follows_the_authorization_header),
        TEST(host_is_an_address_this_machine_or_listed),
        TEST(origin_is_the_same_or_listed),
        TEST(client_is_the_last_hop_that_is_no_proxy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

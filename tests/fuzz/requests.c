/* The headers that auth reads. */
#include <string.h>

#include "base/ip_address.h"
#include "fuzz.h"
#include "http/auth.h"

static const struct auth *the_auth(void)
{
    static struct auth *auth;
    if (!auth) {
        struct auth_config config = {
            .state_dir = ".",
            .allowed_hosts = {(const char *[]){"sdr.example.org"}, 1},
            .allowed_origins = {(const char *[]){"https://club.example"}, 1},
            .trusted_proxies = {(const char *[]){"10.0.0.0/8", "2001:db8::/33"}, 2},
        };
        auth = auth_create(&config, &(struct error){0});
        g_assert_nonnull(auth);
    }
    return auth;
}

static struct auth_client client_behind(const char *peer, const char *forwarded_for)
{
    return auth_client(the_auth(),
                       &(struct http_request){.peer = peer, .forwarded_for = forwarded_for});
}

void fuzz_addresses(const struct input *input)
{
    g_autoptr(GInetAddressMask) network = ip_network_parse(input->text);
    g_autofree char *first = g_strndup(input->text, strcspn(input->text, "/"));
    g_autoptr(GInetAddress) address = ip_address_parse(first);
    if (network)
        g_assert_true(address && ip_network_contains(network, address));

    struct auth_client client = client_behind("10.0.0.1", input->text);
    g_autoptr(GInetAddressMask) own = ip_network_parse(client.address);
    g_assert_true(!client.is_direct_loopback && own);

    /* Nothing that a client writes itself changes who it is. */
    g_autofree char *appended = g_strconcat(input->text, ", 192.0.2.7", NULL);
    g_assert_true(g_str_equal(client_behind("10.0.0.1", appended).address, "192.0.2.7"));
    g_assert_true(g_str_equal(client_behind("192.0.2.7", input->text).address, "192.0.2.7"));
}

/* The text is Host, Origin and Authorization in turn. */
void fuzz_hosts(const struct input *input)
{
    const struct auth *auth = the_auth();
    struct error err = {0};
    const char *text = input->text;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autofree char *origin = g_strconcat("http://", text, NULL);
    if (succeeded(auth_check_host(auth, &(struct http_request){.host = text}, &err), &err))
        g_assert_true(
            auth_check_origin(auth, &(struct http_request){.host = text, .origin = origin}, &err));

    g_autofree char *foreign = g_strconcat(text, ".foreign.example", NULL);
    g_assert_false(auth_check_host(auth, &(struct http_request){.host = foreign}, &err));

    struct http_request request = {
        .host = "sdr.example.org", .origin = text, .authorization = text};
    /* Escapes and international forms are other spellings of the same name. */
    bool is_spelt_out = g_str_is_ascii(text) && !strchr(text, '%');
    if (succeeded(auth_check_origin(auth, &request, &err), &err) && is_spelt_out)
        g_assert_true(strstr(lower, "sdr.example.org") || strstr(lower, "club.example"));
    if (auth_role(auth, &request) == AUTH_OWNER)
        g_assert_nonnull(strstr(text, auth_token(auth)));
}

#include "settings/address.h"

#include <string.h>

#include "base/ip_address.h"

static bool is_address(GSocketFamily family, const char *text)
{
    g_autoptr(GInetAddress) address =
        strchr(text, '%') ? NULL : g_inet_address_new_from_string(text);
    return address && g_inet_address_get_family(address) == family;
}

/* The last label needs a letter, or a mistyped IPv4 address would pass as a name. */
static bool is_name_or_ipv4(const char *host)
{
    return is_address(G_SOCKET_FAMILY_IPV4, host) ||
           g_regex_match_simple("^([a-z0-9_-]+\\.)*[0-9_-]*[a-z][a-z0-9_-]*\\.?$", host, 0, 0);
}

static bool is_bracketed_ipv6(const char *host)
{
    if (host[0] != '[' || !g_str_has_suffix(host, "]"))
        return false;
    g_autofree char *address = g_strndup(host + 1, strcspn(host + 1, "%]"));
    return is_address(G_SOCKET_FAMILY_IPV6, address);
}

char *address_normal_listen(const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL))
        return NULL;
    g_autofree char *host = g_ascii_strdown(text, colon - text);
    bool is_valid = !*host || is_name_or_ipv4(host) || is_bracketed_ipv6(host);
    return is_valid ? g_strconcat(host, colon, NULL) : NULL;
}

/* With brackets around an IPv6 address. */
static char *host_of(GUri *uri)
{
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || g_uri_get_userinfo(uri))
        return NULL;
    if (is_address(G_SOCKET_FAMILY_IPV6, host))
        return g_strdup_printf("[%s]", host);
    g_autofree char *name = g_hostname_to_ascii(host);
    return name && is_name_or_ipv4(name) ? g_steal_pointer(&name) : NULL;
}

char *address_normal_host(const char *text)
{
    g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "http://", text, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return host_of(uri);
}

char *address_normal_origin(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    g_autofree char *host = host_of(uri);
    if (!host)
        return NULL;
    const char *scheme = g_uri_get_scheme(uri);
    int port = g_uri_get_port(uri);
    if (port < 0 || (port == 80 && g_str_equal(scheme, "http")) ||
        (port == 443 && g_str_equal(scheme, "https")))
        return g_strdup_printf("%s://%s", scheme, host);
    return g_strdup_printf("%s://%s:%d", scheme, host, port);
}

char *address_normal_network(const char *text)
{
    g_autoptr(GInetAddressMask) network = ip_network_parse(text);
    return network ? g_ascii_strdown(text, -1) : NULL;
}

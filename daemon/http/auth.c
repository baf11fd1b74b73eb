#include "http/auth.h"

#include <string.h>

#include "base/ip_address.h"
#include "http/token.h"

struct auth {
    char *token;
    GPtrArray *hosts;   /* lower-case names */
    GPtrArray *origins; /* "scheme://name:port" */
    GArray *proxies;    /* of struct network */
};

/* The parts of a URL that make up an origin. */
struct site {
    char *scheme, *name;
    int port; /* -1 if not given */
};

static void site_clear(struct site *site)
{
    g_free(site->scheme);
    g_free(site->name);
}

static bool site_parse(const char *url, struct site *site)
{
    g_autofree char *name = NULL;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, &site->scheme, &name, &site->port, NULL))
        return false;
    if (g_str_has_suffix(name, "."))
        name[strlen(name) - 1] = '\0';
    site->name = g_ascii_strdown(name, -1);
    return *site->name != '\0';
}

static bool site_parse_host(const char *host, struct site *site)
{
    g_autofree char *url = g_strconcat("http://", host, NULL);
    return !strpbrk(host, "/@?#%, ") && site_parse(url, site);
}

static int port_or_default(int port, const char *scheme)
{
    if (port >= 0)
        return port;
    return strcmp(scheme, "https") == 0 ? 443 : 80;
}

static char *site_origin(const struct site *site)
{
    return g_strdup_printf("%s://%s:%d", site->scheme, site->name,
                           port_or_default(site->port, site->scheme));
}

static bool is_listed(GPtrArray *list, const char *text)
{
    return g_ptr_array_find_with_equal_func(list, text, g_str_equal, NULL);
}

static void add_own_names(struct auth *auth)
{
    char *name = g_ascii_strdown(g_get_host_name(), -1);
    char *short_name = g_strndup(name, strcspn(name, "."));
    g_ptr_array_add(auth->hosts, g_strdup("localhost"));
    g_ptr_array_add(auth->hosts, g_strconcat(short_name, ".local", NULL));
    g_ptr_array_add(auth->hosts, short_name);
    g_ptr_array_add(auth->hosts, name);
}

/* The settings have checked the form of each entry. */
static void add_lists(struct auth *auth, const struct settings *settings)
{
    for (size_t i = 0; i < settings->allowed_hosts.count; i++) {
        struct site site = {0};
        if (site_parse_host(settings->allowed_hosts.items[i], &site))
            g_ptr_array_add(auth->hosts, g_steal_pointer(&site.name));
        site_clear(&site);
    }
    for (size_t i = 0; i < settings->allowed_origins.count; i++) {
        struct site site = {0};
        if (site_parse(settings->allowed_origins.items[i], &site))
            g_ptr_array_add(auth->origins, site_origin(&site));
        site_clear(&site);
    }
    for (size_t i = 0; i < settings->trusted_proxies.count; i++) {
        struct network network;
        if (network_parse(settings->trusted_proxies.items[i], &network))
            g_array_append_val(auth->proxies, network);
    }
}

struct auth *auth_create(const struct settings *settings, struct error *err)
{
    char *token = token_load(settings->state_dir, err);
    if (!token)
        return NULL;
    struct auth *auth = g_new0(struct auth, 1);
    auth->token = token;
    auth->hosts = g_ptr_array_new_with_free_func(g_free);
    auth->origins = g_ptr_array_new_with_free_func(g_free);
    auth->proxies = g_array_new(false, false, sizeof(struct network));
    add_own_names(auth);
    add_lists(auth, settings);
    return auth;
}

void auth_destroy(struct auth *auth)
{
    if (!auth)
        return;
    g_free(auth->token);
    g_ptr_array_unref(auth->hosts);
    g_ptr_array_unref(auth->origins);
    g_array_unref(auth->proxies);
    g_free(auth);
}

const char *auth_token(const struct auth *auth)
{
    return auth->token;
}

bool auth_check_host(const struct auth *auth, const struct http_request *request, struct error *err)
{
    /* Every browser sends Host, so its absence cannot be a web page's trick. */
    if (!request->host)
        return true;
    struct site site = {0};
    bool is_allowed = site_parse_host(request->host, &site) &&
                      (g_hostname_is_ip_address(site.name) || is_listed(auth->hosts, site.name));
    site_clear(&site);
    return is_allowed || error_set(err, ERROR_FORBIDDEN,
                                   "the host \"%.200s\" is not known here: add it to allowed_hosts",
                                   request->host);
}

/* The scheme is not compared, since a proxy may have taken the TLS off. */
static bool is_same_origin(const struct site *origin, const char *host)
{
    struct site own = {0};
    bool is_same =
        host && site_parse_host(host, &own) && strcmp(own.name, origin->name) == 0 &&
        port_or_default(own.port, origin->scheme) == port_or_default(origin->port, origin->scheme);
    site_clear(&own);
    return is_same;
}

bool auth_check_origin(const struct auth *auth, const struct http_request *request,
                       struct error *err)
{
    if (!request->origin)
        return true;
    struct site site = {0};
    g_autofree char *origin = site_parse(request->origin, &site) ? site_origin(&site) : NULL;
    bool is_allowed =
        origin && (is_listed(auth->origins, origin) || is_same_origin(&site, request->host));
    site_clear(&site);
    return is_allowed ||
           error_set(err, ERROR_FORBIDDEN,
                     "pages from \"%.200s\" may not use this server: add it to allowed_origins",
                     request->origin);
}

enum auth_role auth_role(const struct auth *auth, const struct http_request *request)
{
    static const char scheme[] = "Bearer";
    const char *header = request->authorization;
    if (!header || strcspn(header, " \t") != strlen(scheme) ||
        g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return AUTH_GUEST;
    g_autofree char *offered = g_strdup(header + strlen(scheme));
    return token_matches(auth->token, g_strstrip(offered)) ? AUTH_OWNER : AUTH_WRONG_TOKEN;
}

static bool is_proxy(const struct auth *auth, const struct in6_addr *address)
{
    for (guint i = 0; i < auth->proxies->len; i++)
        if (network_contains(&g_array_index(auth->proxies, struct network, i), address))
            return true;
    return false;
}

/* Each proxy appends its own peer, so an entry is true only if the one after it is trusted. */
static void follow_proxies(const struct auth *auth, const char *forwarded_for,
                           struct in6_addr *address)
{
    g_auto(GStrv) entries = g_strsplit(forwarded_for, ",", 0);
    for (guint i = g_strv_length(entries); i > 0 && is_proxy(auth, address); i--) {
        struct in6_addr earlier;
        if (!address_parse(g_strstrip(entries[i - 1]), &earlier))
            return;
        *address = earlier;
    }
}

struct auth_client auth_client(const struct auth *auth, const struct http_request *request)
{
    struct auth_client client = {0};
    struct in6_addr address = {0};
    address_parse(request->peer, &address);
    bool is_forwarded = request->forwarded_for && is_proxy(auth, &address);
    if (is_forwarded)
        follow_proxies(auth, request->forwarded_for, &address);
    client.is_direct_loopback = !is_forwarded && address_is_loopback(&address);
    address_format_client(&address, client.address, sizeof client.address);
    return client;
}

#include "http/auth.h"

#include <string.h>

#include "base/ip_address.h"
#include "http/token.h"

struct auth {
    char *token;
    GPtrArray *hosts;   /* lower-case names */
    GPtrArray *origins; /* "scheme://name:port" */
    GPtrArray *proxies; /* of GInetAddressMask */
};

/* The parts of a URL that make up an origin. */
struct origin {
    char *scheme, *name;
    int port; /* -1 if not given */
};

static void origin_clear(struct origin *origin)
{
    g_free(origin->scheme);
    g_free(origin->name);
}

static bool origin_parse(const char *url, struct origin *origin)
{
    g_autofree char *name = NULL;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, &origin->scheme, &name, &origin->port, NULL))
        return false;
    if (g_str_has_suffix(name, "."))
        name[strlen(name) - 1] = '\0';
    origin->name = g_ascii_strdown(name, -1);
    return *origin->name != '\0';
}

static bool origin_parse_host(const char *host, struct origin *origin)
{
    g_autofree char *url = g_strconcat("http://", host, NULL);
    return !strpbrk(host, "/@?#%, ") && origin_parse(url, origin);
}

static int port_or_default(int port, const char *scheme)
{
    if (port >= 0)
        return port;
    return strcmp(scheme, "https") == 0 ? 443 : 80;
}

static char *origin_format(const struct origin *origin)
{
    return g_strdup_printf("%s://%s:%d", origin->scheme, origin->name,
                           port_or_default(origin->port, origin->scheme));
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

static void add_lists(struct auth *auth, const struct auth_config *config)
{
    for (size_t i = 0; i < config->allowed_hosts.count; i++) {
        struct origin origin = {0};
        if (origin_parse_host(config->allowed_hosts.items[i], &origin))
            g_ptr_array_add(auth->hosts, g_steal_pointer(&origin.name));
        origin_clear(&origin);
    }
    for (size_t i = 0; i < config->allowed_origins.count; i++) {
        struct origin origin = {0};
        if (origin_parse(config->allowed_origins.items[i], &origin))
            g_ptr_array_add(auth->origins, origin_format(&origin));
        origin_clear(&origin);
    }
    for (size_t i = 0; i < config->trusted_proxies.count; i++) {
        GInetAddressMask *network = ip_network_parse(config->trusted_proxies.items[i]);
        if (network)
            g_ptr_array_add(auth->proxies, network);
    }
}

struct auth *auth_create(const struct auth_config *config, struct error *err)
{
    char *token = token_load(config->state_dir, err);
    if (!token)
        return NULL;
    struct auth *auth = g_new0(struct auth, 1);
    auth->token = token;
    auth->hosts = g_ptr_array_new_with_free_func(g_free);
    auth->origins = g_ptr_array_new_with_free_func(g_free);
    auth->proxies = g_ptr_array_new_with_free_func(g_object_unref);
    add_own_names(auth);
    add_lists(auth, config);
    return auth;
}

void auth_destroy(struct auth *auth)
{
    if (!auth)
        return;
    g_free(auth->token);
    g_ptr_array_unref(auth->hosts);
    g_ptr_array_unref(auth->origins);
    g_ptr_array_unref(auth->proxies);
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
    struct origin origin = {0};
    bool is_allowed =
        origin_parse_host(request->host, &origin) &&
        (g_hostname_is_ip_address(origin.name) || is_listed(auth->hosts, origin.name));
    origin_clear(&origin);
    return is_allowed || error_set(err, ERROR_FORBIDDEN,
                                   "the host \"%.200s\" is not known here: add it to allowed_hosts",
                                   request->host);
}

/* The scheme is not compared, since a proxy may have taken the TLS off. */
static bool is_same_origin(const struct origin *origin, const char *host)
{
    struct origin own = {0};
    bool is_same =
        host && origin_parse_host(host, &own) && strcmp(own.name, origin->name) == 0 &&
        port_or_default(own.port, origin->scheme) == port_or_default(origin->port, origin->scheme);
    origin_clear(&own);
    return is_same;
}

bool auth_check_origin(const struct auth *auth, const struct http_request *request,
                       struct error *err)
{
    if (!request->origin)
        return true;
    struct origin origin = {0};
    g_autofree char *text = origin_parse(request->origin, &origin) ? origin_format(&origin) : NULL;
    bool is_allowed =
        text && (is_listed(auth->origins, text) || is_same_origin(&origin, request->host));
    origin_clear(&origin);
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

static bool is_proxy(const struct auth *auth, GInetAddress *address)
{
    for (guint i = 0; i < auth->proxies->len; i++)
        if (ip_network_contains(auth->proxies->pdata[i], address))
            return true;
    return false;
}

/* Each proxy appends its own peer, so an entry is true only if the one after it is trusted. */
static void follow_proxies(const struct auth *auth, const char *forwarded_for,
                           GInetAddress **address)
{
    g_auto(GStrv) entries = g_strsplit(forwarded_for, ",", 0);
    for (guint i = g_strv_length(entries); i > 0 && is_proxy(auth, *address); i--) {
        g_autoptr(GInetAddress) earlier = ip_address_parse(g_strstrip(entries[i - 1]));
        if (!earlier)
            return;
        g_set_object(address, earlier);
    }
}

struct auth_client auth_client(const struct auth *auth, const struct http_request *request)
{
    struct auth_client client = {0};
    g_autoptr(GInetAddress) address = ip_address_parse(request->peer);
    bool is_forwarded = request->forwarded_for && is_proxy(auth, address);
    if (is_forwarded)
        follow_proxies(auth, request->forwarded_for, &address);
    client.is_direct_loopback = !is_forwarded && g_inet_address_get_is_loopback(address);
    g_autofree char *name = ip_address_client_name(address);
    g_strlcpy(client.address, name, sizeof client.address);
    return client;
}

#include "http/auth.h"

#include <string.h>

#include "base/ip_address.h"
#include "http/token.h"

enum {
    OWN_NAMES = 4 /* at the start of `hosts` */
};

struct auth {
    char *token;
    GPtrArray *hosts;   /* lower-case names */
    GPtrArray *origins; /* "scheme://name:port" */
    GPtrArray *proxies; /* of GInetAddressMask */
};

/* Takes "NAME[:PORT]", and gives the name in lower case or NULL. `port` is -1 if not given. */
static char *parse_host(const char *host, int *port)
{
    g_autofree char *url = g_strconcat("http://", host, NULL);
    g_autofree char *name = NULL;
    if (strpbrk(host, "/@?#%, ") ||
        !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &name, port, NULL))
        return NULL;
    size_t length = strlen(name) - g_str_has_suffix(name, ".");
    return length ? g_ascii_strdown(name, (gssize)length) : NULL;
}

/* "scheme://name:port", with the scheme's own port if none is given; NULL for a bad host. */
static char *format_origin(const char *scheme, const char *host)
{
    int port = -1;
    g_autofree char *name = scheme && host ? parse_host(host, &port) : NULL;
    if (name && port < 0)
        port = g_str_equal(scheme, "https") ? 443 : 80;
    return name ? g_strdup_printf("%s://%s:%d", scheme, name, port) : NULL;
}

static char *normal_origin(const char *url)
{
    const char *separator = strstr(url, "://");
    return format_origin(g_uri_peek_scheme(url), separator ? separator + 3 : NULL);
}

static void add_unless_null(GPtrArray *list, void *item)
{
    if (item)
        g_ptr_array_add(list, item);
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
    for (size_t i = 0; i < config->allowed_hosts.count; i++)
        add_unless_null(auth->hosts, parse_host(config->allowed_hosts.items[i], NULL));
    for (size_t i = 0; i < config->allowed_origins.count; i++)
        add_unless_null(auth->origins, normal_origin(config->allowed_origins.items[i]));
    for (size_t i = 0; i < config->trusted_proxies.count; i++)
        add_unless_null(auth->proxies, ip_network_parse(config->trusted_proxies.items[i]));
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
    g_autofree char *name = parse_host(request->host, NULL);
    bool is_allowed = name && (g_hostname_is_ip_address(name) || is_listed(auth->hosts, name));
    return is_allowed || error_set(err, ERROR_FORBIDDEN,
                                   "the host \"%.200s\" is not known here: add it to allowed_hosts",
                                   request->host);
}

bool auth_check_origin(const struct auth *auth, const struct http_request *request,
                       struct error *err)
{
    if (!request->origin)
        return true;
    g_autofree char *origin = normal_origin(request->origin);
    /* Under the page's scheme, since a proxy may have taken the TLS off. */
    g_autofree char *own = format_origin(g_uri_peek_scheme(request->origin), request->host);
    bool is_allowed = origin && (is_listed(auth->origins, origin) || g_strcmp0(origin, own) == 0);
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
    bool is_followed = request->forwarded_for && is_proxy(auth, address);
    if (is_followed)
        follow_proxies(auth, request->forwarded_for, &address);
    /* A proxy that adds no header still passes on the public name. */
    g_autofree char *host = request->host ? parse_host(request->host, NULL) : NULL;
    guint index = 0;
    bool is_forwarded =
        request->is_forwarded || request->forwarded_for ||
        (host && g_ptr_array_find_with_equal_func(auth->hosts, host, g_str_equal, &index) &&
         index >= OWN_NAMES);
    bool is_loopback = g_inet_address_get_is_loopback(address);
    client.is_direct_loopback = is_loopback && !is_forwarded;
    client.is_hidden_by_proxy =
        !is_followed && (request->forwarded_for || (is_loopback && is_forwarded));
    g_autofree char *name = ip_address_client_name(address);
    g_strlcpy(client.address, name, sizeof client.address);
    return client;
}

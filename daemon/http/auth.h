/* Who may ask what: the rules for Host, Origin, the token and proxies. Immutable once made. */
#pragma once

#include "base/error.h"
#include "http/request.h"

struct auth_list {
    const char *const *items;
    size_t count;
};

/* Malformed entries are ignored: the settings have refused them already. */
struct auth_config {
    const char *state_dir;
    struct auth_list allowed_hosts, allowed_origins, trusted_proxies;
};

struct auth;

/* Copies what it needs, and makes the state directory and its token if they are missing. */
struct auth *auth_create(const struct auth_config *config, struct error *err);
/* Accepts NULL. */
void auth_destroy(struct auth *auth);
const char *auth_token(const struct auth *auth);

/* Host must be an IP address, localhost, this machine's name or one of allowed_hosts. Any other
 * name may be a web page that has pointed its own name at this address. */
bool auth_check_host(const struct auth *auth, const struct http_request *request,
                     struct error *err);
/* Origin must be absent, name the same host and port as Host, or be one of allowed_origins. */
bool auth_check_origin(const struct auth *auth, const struct http_request *request,
                       struct error *err);

enum auth_role {
    AUTH_GUEST,
    AUTH_OWNER,
    AUTH_WRONG_TOKEN,
};

/* Compares in constant time. A scheme other than Bearer, such as a proxy's Basic, is a guest. */
enum auth_role auth_role(const struct auth *auth, const struct http_request *request);

struct auth_client {
    char address[64];        /* for IPv6, the /64 network, since one client has all of it */
    bool is_direct_loopback; /* on this machine, and not passed on by a proxy */
    bool is_hidden_by_proxy; /* the address is that of a proxy, shared by all its visitors */
};

/* The peer or, behind trusted_proxies, the right-most entry of X-Forwarded-For that is not one. */
struct auth_client auth_client(const struct auth *auth, const struct http_request *request);

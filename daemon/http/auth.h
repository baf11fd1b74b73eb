/* Who may ask what: the rules for Host, Origin, the token and proxies. Immutable once made. */
#pragma once

#include "base/error.h"
#include "http/request.h"
#include "settings/settings.h"

struct guard;

/* Copies what it needs, and makes the state directory and its token if they are missing. */
struct guard *guard_create(const struct settings *settings, struct error *err);
/* Accepts NULL. */
void guard_destroy(struct guard *guard);
const char *guard_token(const struct guard *guard);

/* Host must be an IP address, localhost, this machine's name or one of allowed_hosts. Any other
 * name may be a web page that has pointed its own name at this address. */
bool guard_check_host(const struct guard *guard, const struct net_request *request,
                      struct error *err);
/* Origin must be absent, name the same host and port as Host, or be one of allowed_origins. */
bool guard_check_origin(const struct guard *guard, const struct net_request *request,
                        struct error *err);

enum guard_role {
    GUARD_GUEST,
    GUARD_OWNER,
    GUARD_WRONG_TOKEN,
};

/* Compares in constant time. A scheme other than Bearer, such as a proxy's Basic, is a guest. */
enum guard_role guard_role(const struct guard *guard, const struct net_request *request);

struct guard_client {
    char address[64];        /* for IPv6, the /64 network, since one client has all of it */
    bool is_direct_loopback; /* on this machine, and not passed on by a proxy */
};

/* The peer or, behind trusted_proxies, the right-most entry of X-Forwarded-For that is not one. */
struct guard_client guard_client(const struct guard *guard, const struct net_request *request);

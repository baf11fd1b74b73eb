#include "api/router.h"

#include <string.h>

#include "api/reply.h"

static const char prefix[] = "/api/v1/";
static const char stream_pattern[] = "receivers/ID/stream";

static const struct route {
    const char *method;
    const char *pattern;
    route_handler *handle;
    bool needs_token;
} routes[] = {
    {"GET", "status", route_status, false},
    {"GET", "access", route_access, false},
    {"GET", "config", route_get_config, false},
    {"PATCH", "config", route_patch_config, true},
    {"GET", "receivers/ID/capabilities", route_capabilities, false},
    {"GET", "receivers/ID/spectrum", route_spectrum, false},
    {"GET", "receivers/ID/measure", route_measure, false},
    {"POST", "receivers/ID/integrations", route_start_integration, false},
    {"GET", "receivers/ID/integrations/KEY", route_get_integration, false},
    {"DELETE", "receivers/ID/integrations/KEY", route_delete_integration, false},
    {"GET", stream_pattern, route_stream_without_upgrade, false},
};

/* A path under the prefix, as a pattern of the table and the parts that were taken out. */
struct address {
    char *pattern, *id, *key;
};

static struct address address_parse(const char *path)
{
    struct address address = {0};
    g_auto(GStrv) parts =
        g_strsplit(g_str_has_prefix(path, prefix) ? path + strlen(prefix) : "", "/", 5);
    guint count = g_strv_length(parts);
    if (count >= 3 && strcmp(parts[0], "receivers") == 0) {
        address.id = parts[1];
        parts[1] = g_strdup("ID");
    }
    if (count == 4 && address.id) {
        address.key = parts[3];
        parts[3] = g_strdup("KEY");
    }
    address.pattern = g_strjoinv("/", parts);
    return address;
}

static void address_clear(struct address *address)
{
    g_free(address->pattern);
    g_free(address->id);
    g_free(address->key);
}

static bool find_hub(struct call *call, const struct address *address, struct error *err)
{
    if (address->id)
        call->hub = station_find_hub(call->services->station, address->id);
    return !address->id || call->hub ||
           error_set(err, ERROR_NOT_FOUND, "there is no receiver \"%s\"", address->id);
}

static void refuse_method(struct net_request *request, const char *allowed)
{
    g_autofree char *message = g_strdup_printf("this route takes %s", allowed);
    net_respond_error(request, 405, "method_not_allowed", message,
                      (const char *const[]){"Allow", allowed, NULL});
}

static void refuse_token(struct net_request *request, const char *message)
{
    net_respond_error(request, 401, "unauthorized", message,
                      (const char *const[]){"WWW-Authenticate", "Bearer", NULL});
}

/* Lists the pattern's methods if the request's is not among them. */
static const struct route *find_route(const char *method, const char *pattern, GString *allowed)
{
    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        if (strcmp(route->pattern, pattern) != 0)
            continue;
        if (strcmp(route->method, method) == 0)
            return route;
        g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", route->method);
    }
    return NULL;
}

static bool dispatch(struct call *call, const struct guard *guard, const struct address *address,
                     struct error *err)
{
    struct net_request *request = call->request;
    bool is_get = strcmp(request->method, "GET") == 0;
    g_autoptr(GString) allowed = g_string_new(NULL);
    const struct route *route = find_route(request->method, address->pattern, allowed);
    if (!route && allowed->len > 0) {
        refuse_method(request, allowed->str);
        return true;
    }
    if (!route)
        return is_get ? route_page(call, err)
                      : error_set(err, ERROR_NOT_FOUND, "there is nothing at %s", request->path);

    enum guard_role role = guard_role(guard, request);
    call->is_owner = role == GUARD_OWNER;
    if (role == GUARD_WRONG_TOKEN && (!is_get || route->handle == route_access)) {
        refuse_token(request, "the token is wrong");
        return true;
    }
    if (route->needs_token && !call->is_owner) {
        refuse_token(request, "this needs the header Authorization: Bearer TOKEN, with the content "
                              "of the file \"token\" in the state directory");
        return true;
    }
    /* Another site's page could otherwise start work from its visitors' browsers. */
    if (!is_get && !call->is_owner && !guard_check_origin(guard, request, err))
        return false;
    call->key = address->key;
    return find_hub(call, address, err) && route->handle(call, err);
}

void router_handle_request(struct services *services, const struct guard *guard,
                           struct net_request *request)
{
    struct call call = {services, request, .client = guard_client(guard, request)};
    struct address address = address_parse(request->path);
    struct error err;
    if (!guard_check_host(guard, request, &err) || !dispatch(&call, guard, &address, &err))
        reply_error(request, &err);
    address_clear(&address);
}

void *router_handle_upgrade(struct services *services, const struct guard *guard,
                            struct net_request *request)
{
    struct call call = {services, request, .client = guard_client(guard, request)};
    struct address address = address_parse(request->path);
    struct error err;
    void *owner = NULL;
    if (strcmp(address.pattern, stream_pattern) != 0)
        error_set(&err, ERROR_NOT_FOUND, "there is no WebSocket at %s", request->path);
    else if (guard_check_host(guard, request, &err) && guard_check_origin(guard, request, &err) &&
             find_hub(&call, &address, &err))
        owner = audience_admit(services->audience, call.hub, &call.client, &err);
    if (!owner)
        reply_error(request, &err);
    address_clear(&address);
    return owner;
}

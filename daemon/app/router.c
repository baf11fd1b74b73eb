#include <string.h>

#include "app/feature.h"
#include "app/routes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/random_key.h"
#include "http/auth_throttle.h"
#include "http/reply.h"

enum {
    TICKET_LIFE_S = 30,
    PLAYING_TICKET_LIFE_S = 3600,
    MAX_TICKETS = 4096,
};

struct ticket {
    double expires_s;
    char use[]; /* empty, or the client and the file that a player has used it for */
};

static void put_ticket(struct app *app, const char *key, double life_s, const char *use)
{
    struct ticket *ticket = g_malloc(sizeof *ticket + strlen(use) + 1);
    ticket->expires_s = clock_monotonic_s() + life_s;
    memcpy(ticket->use, use, strlen(use) + 1);
    g_hash_table_insert(app->tickets, g_strdup(key), ticket);
}

static gboolean has_expired(void *key G_GNUC_UNUSED, void *ticket, void *now_s)
{
    return ((struct ticket *)ticket)->expires_s < *(double *)now_s;
}

/* A browser cannot put the token in a socket's headers, and a URL ends up in logs. So the token
 * buys a ticket, which opens one socket, sound or download within seconds. */
static bool route_ticket(const struct request_context *ctx, struct error *err)
{
    double now_s = clock_monotonic_s();
    g_hash_table_foreach_remove(ctx->app->tickets, has_expired, &now_s);
    if (g_hash_table_size(ctx->app->tickets) >= MAX_TICKETS)
        return error_set(err, ERROR_LIMIT, "%d tickets are still unused", MAX_TICKETS);
    char key[RANDOM_KEY_CHARS];
    if (!random_key_make(key, err))
        return false;
    put_ticket(ctx->app, key, TICKET_LIFE_S, "");

    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "ticket", key);
    cJSON_AddNumberToObject(json, "expires_s", TICKET_LIFE_S);
    reply_json(ctx->request, 200, json);
    return true;
}

static const struct route routes[] = {
    {"GET", "/healthz", route_health, FOR_ANYONE, NULL},
    {"GET", "/metrics", route_metrics, FOR_READERS, NULL},
    {"GET", ROUTE_API "openapi.json", route_openapi, FOR_READERS, NULL},
    {"GET", ROUTE_API "status", route_status, FOR_READERS, NULL},
    {"GET", ROUTE_API "access", route_access, FOR_READERS, NULL},
    {"POST", ROUTE_API "ticket", route_ticket, FOR_OWNER, NULL},
    {"GET", ROUTE_API "config", route_get_config, FOR_READERS, NULL},
    {"PATCH", ROUTE_API "config", route_patch_config, FOR_OWNER, NULL},
    {"GET", ROUTE_RECEIVER "capabilities", route_capabilities, FOR_READERS, NULL},
    {0},
};

/* The page holds no data, and a private server needs it to ask for the token. */
static const struct route page_route = {"GET", NULL, route_page, FOR_ANYONE, NULL};

/* A path as a pattern of the table, and the parts that were taken out of it. */
struct target {
    char *pattern, *id, *key;
    const struct feature *feature; /* that has its route */
};

static struct target target_parse(const char *path)
{
    enum {
        ID_PART = 4,
        KEY_PART = 6
    };
    struct target target = {0};
    g_auto(GStrv) parts = g_strsplit(path, "/", KEY_PART + 2);
    guint count = g_strv_length(parts);
    if (count > ID_PART + 1 && g_str_has_prefix(path, ROUTE_API "receivers/")) {
        target.id = parts[ID_PART];
        parts[ID_PART] = g_strdup("ID");
    }
    if (count == KEY_PART + 1 && target.id) {
        target.key = parts[KEY_PART];
        parts[KEY_PART] = g_strdup("KEY");
    }
    target.pattern = g_strjoinv("/", parts);
    return target;
}

static void target_clear(struct target *target)
{
    g_free(target->pattern);
    g_free(target->id);
    g_free(target->key);
}

static bool find_receiver(struct request_context *ctx, const struct target *target,
                          struct error *err)
{
    ctx->dispatcher = target->id ? app_find_receiver(ctx->app, target->id) : NULL;
    if (target->id && !ctx->dispatcher)
        return error_set(err, ERROR_NOT_FOUND, "there is no receiver \"%s\"", target->id);
    if (target->feature)
        ctx->daemon_state = feature_state(ctx->app, target->feature, NULL);
    if (target->feature && ctx->dispatcher)
        ctx->receiver_state = feature_state(ctx->app, target->feature, ctx->dispatcher);
    return true;
}

/* Lists the pattern's methods if the request's is not among them. */
static const struct route *search(const struct route *route, const char *method,
                                  const char *pattern, GString *allowed)
{
    for (; route && route->method; route++) {
        if (strcmp(route->pattern, pattern) != 0)
            continue;
        if (strcmp(route->method, method) == 0)
            return route;
        g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", route->method);
    }
    return NULL;
}

static const struct route *find_route(const struct request_context *ctx, struct target *target,
                                      GString *allowed)
{
    const char *method = ctx->request->method;
    const struct route *route = search(routes, method, target->pattern, allowed);
    for (const struct feature *const *feature = ctx->app->features; !route && *feature; feature++) {
        route = search((*feature)->routes, method, target->pattern, allowed);
        target->feature = route ? *feature : NULL;
    }
    return !route && allowed->len == 0 && strcmp(method, "GET") == 0 ? &page_route : route;
}

static bool refuse_route(struct http_request *request, const GString *allowed, struct error *err)
{
    if (allowed->len == 0)
        return error_set(err, ERROR_NOT_FOUND, "there is nothing at %s", request->path);
    g_autofree char *message = g_strdup_printf("this route takes %s", allowed->str);
    http_respond_error(request, 405, "method_not_allowed", message,
                       (const char *const[]){"Allow", allowed->str, NULL});
    return true;
}

static bool is_private(const struct request_context *ctx)
{
    return app_settings(ctx->app)->is_private;
}

/* A player asks for its file again whenever it seeks, so its ticket stays good for that file. */
static bool redeem_ticket(const struct request_context *ctx)
{
    const char *key = cJSON_GetStringValue(cJSON_GetObjectItem(ctx->request->query, "ticket"));
    const struct ticket *ticket = key ? g_hash_table_lookup(ctx->app->tickets, key) : NULL;
    if (!ticket || clock_monotonic_s() > ticket->expires_s)
        return false;
    g_autofree char *use = g_strconcat(ctx->client.address, " ", ctx->request->path, NULL);
    if (*ticket->use && !g_str_equal(ticket->use, use))
        return false;
    if (*ticket->use || (ctx->key && ctx->request->range && g_str_has_suffix(ctx->key, ".opus")))
        put_ticket(ctx->app, key, PLAYING_TICKET_LIFE_S, use);
    else
        g_hash_table_remove(ctx->app->tickets, key);
    return true;
}

static bool check_role(const struct request_context *ctx, const struct route *route,
                       enum auth_role role, struct error *err)
{
    bool takes_ticket =
        route->access == FOR_READERS_BY_TICKET || route->access == FOR_OWNER_BY_TICKET;
    bool has_ticket = takes_ticket && redeem_ticket(ctx);
    ctx->request->has_token = has_ticket || role == AUTH_OWNER;
    if (has_ticket)
        return true;
    bool is_for_owner = route->access == FOR_OWNER || route->access == FOR_OWNER_BY_TICKET;
    bool needs_token = is_for_owner || (route->access != FOR_ANYONE && is_private(ctx));
    if (role == AUTH_WRONG_TOKEN && (needs_token || route->handle == route_access))
        return error_set(err, ERROR_UNAUTHORIZED, "the token is wrong");
    if (role == AUTH_GUEST && needs_token)
        return error_set(err, ERROR_UNAUTHORIZED,
                         "%s the header Authorization: Bearer TOKEN, with the content of the file "
                         "\"token\" in the state directory",
                         is_for_owner ? "this needs" : "this server is private: send");
    /* Another site's page could otherwise start work from its visitors' browsers. */
    return role == AUTH_OWNER || strcmp(route->method, "GET") == 0 ||
           auth_check_origin(ctx->app->auth, ctx->request, err);
}

static struct auth_client identify(struct app *app, const struct http_request *request)
{
    struct auth_client client = auth_client(app->auth, request);
    if (client.is_hidden_by_proxy && !app->has_warned_of_proxy)
        log_warning("requests come through a proxy at %s, so all its visitors share the limits of "
                    "one address; if it is yours, add it to trusted_proxies and have it send "
                    "X-Forwarded-For",
                    request->peer);
    app->has_warned_of_proxy |= client.is_hidden_by_proxy;
    return client;
}

static void dispatch(void *context, struct http_request *request)
{
    struct app *app = context;
    enum auth_role role = auth_role(app->auth, request);
    struct target target = target_parse(request->path);
    struct request_context ctx = {.app = app,
                                  .request = request,
                                  .client = identify(app, request),
                                  .is_owner = role == AUTH_OWNER,
                                  .key = target.key};

    g_autoptr(GString) allowed = g_string_new(NULL);
    const struct route *route = find_route(&ctx, &target, allowed);
    struct error err;
    bool is_answered = route ? check_role(&ctx, route, role, &err) &&
                                   find_receiver(&ctx, &target, &err) && route->handle(&ctx, &err)
                             : refuse_route(request, allowed, &err);
    if (!is_answered)
        reply_error(request, &err);
    target_clear(&target);
}

void router_on_request(void *context, struct http_request *request)
{
    struct app *app = context;
    const struct auth *auth = app->auth;
    struct error err;
    bool ok = auth_check_host(auth, request, &err);
    /* Reads wait too, since what they show tells whether a token is right. */
    if (ok && auth_role(auth, request) == AUTH_WRONG_TOKEN)
        ok = auth_throttle_hold(app->auth_throttle, request, auth_client(auth, request).address,
                                dispatch, app, &err);
    else if (ok)
        dispatch(app, request);
    if (!ok)
        reply_error(request, &err);
}

/* Browsers bring a ticket; scripts may send the token itself. */
static bool check_ticket(const struct request_context *ctx, struct error *err)
{
    enum auth_role role = auth_role(ctx->app->auth, ctx->request);
    bool has_ticket = redeem_ticket(ctx);
    ctx->request->has_token = has_ticket || role == AUTH_OWNER;
    if (has_ticket || !is_private(ctx))
        return true;

    struct auth_throttle *throttle = ctx->app->auth_throttle;
    if (role != AUTH_GUEST && auth_throttle_is_barred(throttle, ctx->client.address))
        return error_set(
            err, ERROR_LIMIT,
            "a wrong token has just come from your address: wait two seconds, or use a ticket");
    if (role == AUTH_WRONG_TOKEN)
        auth_throttle_bar(throttle, ctx->client.address);
    return role == AUTH_OWNER ||
           error_set(err, ERROR_UNAUTHORIZED,
                     "this server is private: send the token, or add "
                     "?ticket= with a fresh one from POST " ROUTE_API "ticket");
}

struct websocket_owner router_on_upgrade(void *context, struct http_request *request)
{
    struct app *app = context;
    const struct auth *auth = app->auth;
    struct request_context ctx = {app, request, .client = identify(app, request)};
    struct target target = target_parse(request->path);
    g_autoptr(GString) allowed = g_string_new(NULL);
    const struct route *route = find_route(&ctx, &target, allowed);
    struct websocket_owner owner = {0};
    struct error err;
    if (!route || !route->socket)
        error_set(&err, ERROR_NOT_FOUND, "there is no WebSocket at %s", request->path);
    else if (auth_check_host(auth, request, &err) && auth_check_origin(auth, request, &err) &&
             check_ticket(&ctx, &err) && find_receiver(&ctx, &target, &err))
        owner = (struct websocket_owner){route->socket->admit(&ctx, &err), route->socket->on_open,
                                         route->socket->on_message, route->socket->on_close};
    if (!owner.context)
        reply_error(request, &err);
    target_clear(&target);
    return owner;
}

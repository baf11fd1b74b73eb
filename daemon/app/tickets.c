#include "app/tickets.h"

#include "app/routes.h"
#include "base/clock.h"
#include "base/random_key.h"
#include "http/reply.h"

enum {
    TICKET_LIFE_S = 30,
    MAX_TICKETS = 4096,
};

struct ticket {
    char key[RANDOM_KEY_CHARS];
    double expires_s;
};

struct tickets {
    GHashTable *by_key;
};

struct tickets *tickets_create(void)
{
    struct tickets *tickets = g_new(struct tickets, 1);
    tickets->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return tickets;
}

void tickets_destroy(struct tickets *tickets)
{
    g_hash_table_unref(tickets->by_key);
    g_free(tickets);
}

static gboolean has_expired(void *key G_GNUC_UNUSED, void *ticket, void *now_s)
{
    return ((struct ticket *)ticket)->expires_s < *(double *)now_s;
}

bool tickets_redeem(struct tickets *tickets, const char *key)
{
    struct ticket *ticket = key ? g_hash_table_lookup(tickets->by_key, key) : NULL;
    bool is_valid = ticket && clock_monotonic_s() <= ticket->expires_s;
    if (ticket)
        g_hash_table_remove(tickets->by_key, key);
    return is_valid;
}

bool route_ticket(const struct request_context *ctx, struct error *err)
{
    GHashTable *by_key = ctx->app->tickets->by_key;
    double now_s = clock_monotonic_s();
    g_hash_table_foreach_remove(by_key, has_expired, &now_s);
    if (g_hash_table_size(by_key) >= MAX_TICKETS)
        return error_set(err, ERROR_LIMIT, "%d tickets are still unused", MAX_TICKETS);

    struct ticket made = {.expires_s = now_s + TICKET_LIFE_S};
    if (!random_key_make(made.key, err))
        return false;
    struct ticket *ticket = g_memdup2(&made, sizeof made);
    g_hash_table_insert(by_key, ticket->key, ticket);

    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "ticket", made.key);
    cJSON_AddNumberToObject(json, "expires_s", TICKET_LIFE_S);
    reply_json(ctx->request, 200, json);
    return true;
}

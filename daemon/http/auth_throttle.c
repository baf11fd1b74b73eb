#include "http/auth_throttle.h"

#include "base/log.h"
#include "http/address_counter.h"

enum {
    FIRST_DELAY_MS = 100, /* doubled for each further try */
    MAX_DOUBLINGS = 4,
    FORGET_MS = 10 * 60 * 1000,
    MAX_HELD = 128,
    MAX_ADDRESSES = 4096,
};

struct penalties {
    uv_timer_t forget;
    GHashTable *tries;
    GHashTable *barred; /* for an address, the loop time until which it is */
    unsigned held;
};

struct hold {
    uv_timer_t timer;
    struct penalties *penalties;
    struct net_request *request;
    void (*resume)(void *context, struct net_request *request);
    void *context;
};

static void forget_tries(uv_timer_t *timer)
{
    struct penalties *penalties = timer->data;
    g_hash_table_remove_all(penalties->tries);
    g_hash_table_remove_all(penalties->barred);
}

struct penalties *penalties_create(uv_loop_t *loop)
{
    struct penalties *penalties = g_new(struct penalties, 1);
    *penalties = (struct penalties){
        .tries = tally_new(),
        .barred = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    uv_timer_init(loop, &penalties->forget);
    penalties->forget.data = penalties;
    uv_timer_start(&penalties->forget, forget_tries, FORGET_MS, FORGET_MS);
    return penalties;
}

void penalties_close(struct penalties *penalties)
{
    uv_close((uv_handle_t *)&penalties->forget, NULL);
}

void penalties_destroy(struct penalties *penalties)
{
    g_hash_table_unref(penalties->tries);
    g_hash_table_unref(penalties->barred);
    g_free(penalties);
}

static void free_hold(uv_handle_t *timer)
{
    g_free(timer->data);
}

static void release(void *context)
{
    struct hold *hold = context;
    hold->penalties->held--;
    uv_close((uv_handle_t *)&hold->timer, free_hold);
}

static void on_served(uv_timer_t *timer)
{
    struct hold *hold = timer->data;
    release(hold);
    hold->resume(hold->context, hold->request);
}

static uint64_t count_try(struct penalties *penalties, const char *address)
{
    unsigned tries = tally_get(penalties->tries, address);
    if (tries == 0 && g_hash_table_size(penalties->tries) >= MAX_ADDRESSES)
        return FIRST_DELAY_MS << MAX_DOUBLINGS;
    if (tries == 0)
        log_warning("a wrong token came from %s", address);
    if (tries < MAX_DOUBLINGS)
        tally_add(penalties->tries, address, 1);
    return (uint64_t)FIRST_DELAY_MS << tries;
}

bool penalties_hold(struct penalties *penalties, struct net_request *request, const char *address,
                    void (*resume)(void *context, struct net_request *request), void *context,
                    struct error *err)
{
    uint64_t delay_ms = count_try(penalties, address);
    if (penalties->held >= MAX_HELD)
        return error_set(err, ERROR_LIMIT, "too many requests with a wrong token");
    penalties->held++;

    struct hold *hold = g_new(struct hold, 1);
    *hold = (struct hold){
        .penalties = penalties, .request = request, .resume = resume, .context = context};
    uv_timer_init(penalties->forget.loop, &hold->timer);
    hold->timer.data = hold;
    uv_timer_start(&hold->timer, on_served, delay_ms, 0);
    net_defer(request, release, hold);
    return true;
}

void penalties_bar(struct penalties *penalties, const char *address)
{
    uint64_t until_ms = uv_now(penalties->forget.loop) + count_try(penalties, address);
    if (g_hash_table_contains(penalties->tries, address))
        g_hash_table_insert(penalties->barred, g_strdup(address),
                            g_memdup2(&until_ms, sizeof until_ms));
}

bool penalties_is_barred(const struct penalties *penalties, const char *address)
{
    const uint64_t *until_ms = g_hash_table_lookup(penalties->barred, address);
    return until_ms && uv_now(penalties->forget.loop) < *until_ms;
}

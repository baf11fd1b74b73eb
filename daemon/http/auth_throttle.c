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

struct auth_throttle {
    uv_timer_t forget;
    GHashTable *tries;
    GHashTable *barred; /* for an address, the loop time until which it is */
    unsigned held;
};

struct hold {
    uv_timer_t timer;
    struct auth_throttle *auth_throttle;
    struct http_request *request;
    void (*resume)(void *context, struct http_request *request);
    void *context;
};

static void forget_tries(uv_timer_t *timer)
{
    struct auth_throttle *auth_throttle = timer->data;
    g_hash_table_remove_all(auth_throttle->tries);
    g_hash_table_remove_all(auth_throttle->barred);
}

struct auth_throttle *auth_throttle_create(uv_loop_t *loop)
{
    struct auth_throttle *auth_throttle = g_new(struct auth_throttle, 1);
    *auth_throttle = (struct auth_throttle){
        .tries = address_counter_new(),
        .barred = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    uv_timer_init(loop, &auth_throttle->forget);
    auth_throttle->forget.data = auth_throttle;
    uv_timer_start(&auth_throttle->forget, forget_tries, FORGET_MS, FORGET_MS);
    return auth_throttle;
}

void auth_throttle_close(struct auth_throttle *auth_throttle)
{
    uv_close((uv_handle_t *)&auth_throttle->forget, NULL);
}

void auth_throttle_destroy(struct auth_throttle *auth_throttle)
{
    g_hash_table_unref(auth_throttle->tries);
    g_hash_table_unref(auth_throttle->barred);
    g_free(auth_throttle);
}

static void free_hold(uv_handle_t *timer)
{
    g_free(timer->data);
}

static void release(void *context)
{
    struct hold *hold = context;
    hold->auth_throttle->held--;
    uv_close((uv_handle_t *)&hold->timer, free_hold);
}

static void on_served(uv_timer_t *timer)
{
    struct hold *hold = timer->data;
    release(hold);
    hold->resume(hold->context, hold->request);
}

static uint64_t count_try(struct auth_throttle *auth_throttle, const char *address)
{
    unsigned tries = address_counter_get(auth_throttle->tries, address);
    if (tries == 0 && g_hash_table_size(auth_throttle->tries) >= MAX_ADDRESSES)
        return FIRST_DELAY_MS << MAX_DOUBLINGS;
    if (tries == 0)
        log_warning("a wrong token came from %s", address);
    if (tries < MAX_DOUBLINGS)
        address_counter_add(auth_throttle->tries, address, 1);
    return (uint64_t)FIRST_DELAY_MS << tries;
}

bool auth_throttle_hold(struct auth_throttle *auth_throttle, struct http_request *request,
                        const char *address,
                        void (*resume)(void *context, struct http_request *request), void *context,
                        struct error *err)
{
    uint64_t delay_ms = count_try(auth_throttle, address);
    if (auth_throttle->held >= MAX_HELD)
        return error_set(err, ERROR_LIMIT, "too many requests with a wrong token");
    auth_throttle->held++;

    struct hold *hold = g_new(struct hold, 1);
    *hold = (struct hold){
        .auth_throttle = auth_throttle, .request = request, .resume = resume, .context = context};
    uv_timer_init(auth_throttle->forget.loop, &hold->timer);
    hold->timer.data = hold;
    uv_timer_start(&hold->timer, on_served, delay_ms, 0);
    http_defer(request, release, hold);
    return true;
}

void auth_throttle_bar(struct auth_throttle *auth_throttle, const char *address)
{
    uint64_t until_ms = uv_now(auth_throttle->forget.loop) + count_try(auth_throttle, address);
    if (g_hash_table_contains(auth_throttle->tries, address))
        g_hash_table_insert(auth_throttle->barred, g_strdup(address),
                            g_memdup2(&until_ms, sizeof until_ms));
}

bool auth_throttle_is_barred(const struct auth_throttle *auth_throttle, const char *address)
{
    const uint64_t *until_ms = g_hash_table_lookup(auth_throttle->barred, address);
    return until_ms && uv_now(auth_throttle->forget.loop) < *until_ms;
}

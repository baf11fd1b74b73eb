#include "http/auth_throttle.h"

#include "base/log.h"

enum {
    FIRST_DELAY_MS = 100, /* doubled for each further try */
    MAX_DOUBLINGS = 4,
    FORGET_MS = 10 * 60 * 1000,
    MAX_HELD = 128,
    MAX_ADDRESSES = 4096,
};

struct auth_throttle {
    uv_timer_t forget;
    GHashTable *failures; /* by address */
    unsigned held;
};

struct failures {
    unsigned count;
    uint64_t barred_until_ms; /* loop time */
};

struct hold {
    uv_timer_t timer;
    struct auth_throttle *throttle;
    struct http_request *request;
    void (*resume)(void *context, struct http_request *request);
    void *context;
};

static void forget_failures(uv_timer_t *timer)
{
    struct auth_throttle *throttle = timer->data;
    g_hash_table_remove_all(throttle->failures);
}

struct auth_throttle *auth_throttle_create(uv_loop_t *loop)
{
    struct auth_throttle *throttle = g_new(struct auth_throttle, 1);
    *throttle = (struct auth_throttle){
        .failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    uv_timer_init(loop, &throttle->forget);
    throttle->forget.data = throttle;
    uv_timer_start(&throttle->forget, forget_failures, FORGET_MS, FORGET_MS);
    return throttle;
}

void auth_throttle_close(struct auth_throttle *throttle)
{
    uv_close((uv_handle_t *)&throttle->forget, NULL);
}

void auth_throttle_destroy(struct auth_throttle *throttle)
{
    g_hash_table_unref(throttle->failures);
    g_free(throttle);
}

static void free_hold(uv_handle_t *timer)
{
    g_free(timer->data);
}

static void release(void *context)
{
    struct hold *hold = context;
    hold->throttle->held--;
    uv_close((uv_handle_t *)&hold->timer, free_hold);
}

static void on_delay_over(uv_timer_t *timer)
{
    struct hold *hold = timer->data;
    release(hold);
    hold->resume(hold->context, hold->request);
}

/* Returns the delay that it earns. */
static uint64_t count_failure(struct auth_throttle *throttle, const char *address)
{
    struct failures *failures = g_hash_table_lookup(throttle->failures, address);
    if (!failures && g_hash_table_size(throttle->failures) >= MAX_ADDRESSES)
        return FIRST_DELAY_MS << MAX_DOUBLINGS;
    if (!failures) {
        log_warning("a wrong token came from %s", address);
        failures = g_new0(struct failures, 1);
        g_hash_table_insert(throttle->failures, g_strdup(address), failures);
    }
    uint64_t delay_ms = (uint64_t)FIRST_DELAY_MS << failures->count;
    failures->count = MIN(failures->count + 1, MAX_DOUBLINGS);
    return delay_ms;
}

bool auth_throttle_hold(struct auth_throttle *throttle, struct http_request *request,
                        const char *address,
                        void (*resume)(void *context, struct http_request *request), void *context,
                        struct error *err)
{
    uint64_t delay_ms = count_failure(throttle, address);
    if (throttle->held >= MAX_HELD)
        return error_set(err, ERROR_LIMIT, "too many requests with a wrong token");
    throttle->held++;

    struct hold *hold = g_new(struct hold, 1);
    *hold = (struct hold){
        .throttle = throttle, .request = request, .resume = resume, .context = context};
    uv_timer_init(throttle->forget.loop, &hold->timer);
    hold->timer.data = hold;
    uv_timer_start(&hold->timer, on_delay_over, delay_ms, 0);
    http_defer(request, release, hold);
    return true;
}

void auth_throttle_bar(struct auth_throttle *throttle, const char *address)
{
    uint64_t delay_ms = count_failure(throttle, address);
    struct failures *failures = g_hash_table_lookup(throttle->failures, address);
    if (failures)
        failures->barred_until_ms = uv_now(throttle->forget.loop) + delay_ms;
}

bool auth_throttle_is_barred(const struct auth_throttle *throttle, const char *address)
{
    const struct failures *failures = g_hash_table_lookup(throttle->failures, address);
    return failures && uv_now(throttle->forget.loop) < failures->barred_until_ms;
}

#include "features/alerts/rule_alerts.h"

#include <math.h>

#include "base/clock.h"
#include "features/alerts/alert.h"
#include "http/rate_limit.h"

enum {
    ALERTS_PER_PERIOD = 30,
    PERIOD_S = 60,
};

struct firing {
    char *rule;
    struct event_record record; /* without its texts */
    unsigned held_back;
};

struct rule_limit {
    struct rate_limit rate;
    struct event_record latest; /* of those past the limit */
};

static void add_firing(struct rule_alerts *alerts, const char *rule,
                       const struct event_record *record, unsigned held_back)
{
    struct firing *firing = g_new(struct firing, 1);
    *firing = (struct firing){g_strdup(rule), *record, held_back};
    g_queue_push_tail(&alerts->firings, firing);
}

/* With the mutex held. Ends the periods that are over. */
static void release(struct rule_alerts *alerts, double now_s)
{
    GHashTableIter rules;
    g_hash_table_iter_init(&rules, alerts->rules);
    for (void *name, *value; g_hash_table_iter_next(&rules, &name, &value);) {
        const struct rule_limit *limit = value;
        if (now_s < limit->rate.period_end_s)
            continue;
        if (limit->rate.count > ALERTS_PER_PERIOD)
            add_firing(alerts, name, &limit->latest, limit->rate.count - ALERTS_PER_PERIOD - 1);
        g_hash_table_iter_remove(&rules);
    }
}

static void on_rule(void *context, const char *rule, bool is_announced,
                    const struct event_record *record)
{
    struct rule_alerts *alerts = context;
    if (!is_announced)
        return;
    double now_s = clock_monotonic_s();
    pthread_mutex_lock(&alerts->mutex);
    release(alerts, now_s);
    struct rule_limit *limit = g_hash_table_lookup(alerts->rules, rule);
    if (!limit)
        g_hash_table_insert(alerts->rules, g_strdup(rule), limit = g_new0(struct rule_limit, 1));
    limit->latest = *record;
    limit->latest.rules = limit->latest.messages = NULL;
    if (rate_limit_count(&limit->rate, ALERTS_PER_PERIOD, PERIOD_S, now_s) == RATE_ALLOWED) {
        add_firing(alerts, rule, &limit->latest, 0);
        uv_async_send(&alerts->wake);
    }
    pthread_mutex_unlock(&alerts->mutex);
}

static void raise_firings(struct rule_alerts *alerts, double now_s)
{
    pthread_mutex_lock(&alerts->mutex);
    release(alerts, now_s);
    GQueue firings = alerts->firings;
    g_queue_init(&alerts->firings);
    pthread_mutex_unlock(&alerts->mutex);

    for (struct firing *firing; (firing = g_queue_pop_head(&firings));) {
        uint64_t id = event_labeller_resolve(alerts->pipeline->flow.labeller, &firing->record);
        g_autoptr(cJSON) emitter =
            id ? inventory_get(alerts->inventory, id, EMITTER_PRIVATE) : NULL;
        if (!cJSON_IsTrue(cJSON_GetObjectItem(emitter, "ignored")))
            outbox_add(alerts->outbox, alert_of_rule(alerts->receiver, firing->rule,
                                                     &firing->record, emitter, firing->held_back));
        g_free(firing->rule);
        g_free(firing);
    }
}

static void on_wake(uv_async_t *wake)
{
    rule_alerts_tick(wake->data);
}

void rule_alerts_open(struct rule_alerts *alerts, uv_loop_t *loop)
{
    alerts->rules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    uv_async_init(loop, &alerts->wake, on_wake);
    alerts->wake.data = alerts;
    event_pipeline_listen(alerts->pipeline,
                          &(struct event_listener){.on_rule = on_rule, .context = alerts});
}

void rule_alerts_tick(struct rule_alerts *alerts)
{
    raise_firings(alerts, clock_monotonic_s());
}

void rule_alerts_close(struct rule_alerts *alerts)
{
    event_pipeline_drain(alerts->pipeline);
    raise_firings(alerts, INFINITY);
    g_hash_table_unref(alerts->rules);
    uv_close((uv_handle_t *)&alerts->wake, NULL);
}

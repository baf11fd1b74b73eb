#include "features/alerts/destination.h"

#include <math.h>

#include "app/describe.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "features/alerts/alert.h"
#include "http/rate_limit.h"

static const double first_pause_s = 1, max_pause_s = 60;

static cJSON *list_waiting(const struct destination *destination, size_t limit)
{
    uint64_t after = alert_log_backlog(destination->log, destination->index).delivered_id;
    return alert_log_list(destination->log, (struct alert_query){NULL, after, limit, true,
                                                                 destination->has_identity});
}

static void note_outcome(struct destination *destination, enum delivery delivery, int count,
                         const struct error *err)
{
    if (strcmp(err->text, destination->error.text) != 0)
        (err->code ? log_warning : log_info)("alerts to %s: %s", destination->name,
                                             err->code ? err->text : "delivered again");
    pthread_mutex_lock(&destination->mutex);
    destination->error = *err;
    destination->sent += delivery == DELIVERY_DONE;
    destination->held_back += delivery == DELIVERY_DONE ? (unsigned)count - 1 : 0;
    destination->refused += delivery == DELIVERY_REFUSED ? (unsigned)count : 0;
    pthread_mutex_unlock(&destination->mutex);
}

/* Tries until they are taken. Returns false when it is told to stop. */
static bool deliver(struct destination *destination, const cJSON *alerts)
{
    int count = cJSON_GetArraySize(alerts);
    g_autoptr(cJSON) alert =
        count > 1 ? alert_summarize(alerts) : cJSON_Duplicate(alerts->child, true);
    struct backoff backoff = {.first_s = first_pause_s, .max_s = max_pause_s};
    while (true) {
        struct error err = {0};
        double pause_s = 0;
        enum delivery delivery = destination->send(destination, alert, &pause_s, &err);
        if (delivery != DELIVERY_FAILED)
            alert_log_mark_delivered(destination->log, destination->index, alert_id(alert));
        if (worker_is_stopping(&destination->worker))
            return false;
        note_outcome(destination, delivery, count, &err);
        if (delivery != DELIVERY_FAILED)
            return true;
        if (!worker_sleep(&destination->worker,
                          fmax(backoff_fail(&backoff), clock_monotonic_s() + pause_s)))
            return false;
    }
}

static bool is_within_limit(const struct destination *destination, struct rate_limit *rate)
{
    return !destination->limit || rate_limit_count(rate, destination->limit, destination->period_s,
                                                   clock_monotonic_s()) == RATE_ALLOWED;
}

static void run(void *context)
{
    struct destination *destination = context;
    struct rate_limit rate = {0};
    do {
        while (alert_log_backlog(destination->log, destination->index).waiting > 0) {
            size_t count = 1;
            for (; !is_within_limit(destination, &rate); count = ALERT_LOG_MAX)
                if (!worker_sleep(&destination->worker, rate.period_end_s))
                    return;
            g_autoptr(cJSON) alerts = list_waiting(destination, count);
            if (alerts->child && !deliver(destination, alerts))
                return;
        }
    } while (worker_wait(&destination->worker, INFINITY));
}

bool destination_start(struct destination *destination, struct error *err)
{
    return worker_start(&destination->worker, destination->name, run, destination, err);
}

cJSON *destination_describe(struct destination *destination)
{
    struct alert_backlog backlog = alert_log_backlog(destination->log, destination->index);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", destination->name);
    cJSON_AddNumberToObject(json, "waiting", (double)backlog.waiting);
    pthread_mutex_lock(&destination->mutex);
    cJSON_AddNumberToObject(json, "sent", (double)destination->sent);
    cJSON_AddNumberToObject(json, "held_back", (double)destination->held_back);
    cJSON_AddNumberToObject(json, "dropped", (double)(backlog.lost + destination->refused));
    describe_error(json, "error", &destination->error, NULL);
    pthread_mutex_unlock(&destination->mutex);
    return json;
}

#include "features/alerts/site_alerts.h"

#include "base/clock.h"
#include "features/alerts/alert.h"

/* The first lets a site restart. The second lets it find a broker that has come back. */
static const double restart_s = 5, reconnect_s = 30;

struct site_alerts site_alerts_open(struct outbox *outbox, struct publisher *publisher,
                                    const struct dispatcher *dispatcher)
{
    g_autoptr(cJSON) earlier = alert_log_list(
        outbox->log, (struct alert_query){dispatcher_id(dispatcher), .limit = ALERT_LOG_MAX});
    const cJSON *last = earlier->child;
    while (last && (alert_is_of_rule(last) || !cJSON_IsNull(cJSON_GetObjectItem(last, "emitter"))))
        last = last->next;
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItem(last, "type"));
    return (struct site_alerts){outbox, publisher, dispatcher, g_strcmp0(type, "silent") == 0,
                                clock_monotonic_s() + reconnect_s};
}

void site_alerts_check(struct site_alerts *alerts)
{
    const struct source_status *source = &dispatcher_status(alerts->dispatcher)->source;
    const char *receiver = dispatcher_id(alerts->dispatcher);
    double now_s = clock_monotonic_s();
    if (publisher_get_status(alerts->publisher).state != PUBLISHER_CONNECTED) {
        alerts->due_s = now_s + reconnect_s;
    } else if (source->state == SOURCE_RUNNING) {
        if (alerts->has_stopped)
            outbox_add(alerts->outbox, alert_of_site(receiver, NULL));
        alerts->has_stopped = false;
        alerts->due_s = now_s + restart_s;
    } else if (!alerts->has_stopped && now_s >= alerts->due_s) {
        outbox_add(alerts->outbox, alert_of_site(receiver, source->public_error));
        alerts->has_stopped = true;
    }
}

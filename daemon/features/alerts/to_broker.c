#include "features/alerts/to_broker.h"

#include <math.h>

#include "features/alerts/alert.h"

/* Marks it here, since the answer may come while the daemon stops and the thread is gone. */
static void on_done(void *context, unsigned long long id, bool is_taken)
{
    struct destination *destination = context;
    struct to_broker *state = destination->context;
    if (is_taken)
        alert_log_mark_delivered(destination->log, destination->index, id);
    state->is_taken = is_taken;
    state->has_answer = true;
    worker_wake(&destination->worker);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static enum delivery publish(struct destination *destination, const cJSON *alert,
                             double *pause_s G_GNUC_UNUSED, struct error *err)
{
    struct to_broker *state = destination->context;
    const char *receiver = cJSON_GetObjectItem(alert, "receiver")->valuestring;
    g_autofree char *topic =
        g_strjoin("/", publisher_broker(state->publisher)->prefix, receiver, "alert", NULL);
    g_autofree char *payload = cJSON_PrintUnformatted(alert);
    state->has_answer = state->is_taken = false;
    publisher_put(state->publisher,
                  &(struct mqtt_outgoing){topic, payload, strlen(payload), MQTT_QUEUED, on_done,
                                          destination, alert_id(alert)});
    while (!state->has_answer && worker_wait(&destination->worker, INFINITY))
        continue;
    if (state->is_taken)
        return DELIVERY_DONE;
    error_set(err, ERROR_DEVICE, "the broker has not taken it");
    return DELIVERY_FAILED;
}

void to_broker_init(struct destination *destination, struct to_broker *state,
                    struct publisher *publisher)
{
    state->publisher = publisher;
    destination->send = publish;
    destination->context = state;
}

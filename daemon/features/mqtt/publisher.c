#include "features/mqtt/publisher.h"

#include <errno.h>
#include <math.h>
#include <mosquitto.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "features/mqtt/session.h"

const char *const publisher_state_names[] = {"connecting", "connected", "waiting"};

static const double first_pause_s = 0.5, max_pause_s = 15;
static const double max_closing_s = 0.5;

struct publisher {
    struct mqtt_broker *broker;
    struct outgoing_queue *queue;
    int wake_fd;
    struct worker worker;
    _Atomic double close_by_s; /* infinite until it is told to finish */

    pthread_mutex_t mutex;
    enum publisher_state state;
    struct error error;
};

static void destroy(struct publisher *publisher)
{
    mqtt_broker_destroy(publisher->broker);
    outgoing_queue_destroy(publisher->queue);
    if (publisher->wake_fd >= 0)
        close(publisher->wake_fd);
    g_free(publisher);
}

static bool is_closing(const struct publisher *publisher)
{
    return worker_is_stopping(&publisher->worker);
}

/* Logs each change once. */
static void set_state(struct publisher *publisher, enum publisher_state state,
                      const struct error *err)
{
    pthread_mutex_lock(&publisher->mutex);
    bool is_new = state != publisher->state || strcmp(err->text, publisher->error.text) != 0;
    publisher->state = state;
    publisher->error = *err;
    pthread_mutex_unlock(&publisher->mutex);
    const struct mqtt_broker *broker = publisher->broker;
    if (is_new && state == PUBLISHER_CONNECTED)
        log_info("MQTT broker %s, port %d: publishing under %s/", broker->host, broker->port,
                 broker->prefix);
    else if (is_new)
        log_warning("MQTT broker %s, port %d: %s", broker->host, broker->port, err->text);
}

static void on_ack(void *queue, int message_id)
{
    outgoing_queue_on_ack(queue, message_id);
}

static void send_waiting(struct publisher *publisher, struct mqtt_session *session)
{
    for (struct mqtt_message *message; (message = outgoing_queue_take(publisher->queue));)
        message->id =
            mqtt_session_publish(session, message->topic, message->payload, message->is_retained);
}

/* Returns true if it has published "offline". Otherwise the broker sends the will. */
static bool run_session(struct publisher *publisher, struct mqtt_session *session,
                        struct error *err)
{
    bool has_sent_offline = false;
    while (mqtt_session_step(session, publisher->wake_fd, is_closing(publisher) ? 0.05 : 1, err) &&
           clock_monotonic_s() < publisher->close_by_s) {
        eventfd_t ignored;
        eventfd_read(publisher->wake_fd, &ignored);
        if (!mqtt_session_is_accepted(session))
            continue;
        set_state(publisher, PUBLISHER_CONNECTED, &(struct error){0});
        if (is_closing(publisher) && outgoing_queue_is_empty(publisher->queue)) {
            if (has_sent_offline)
                return true;
            has_sent_offline = outgoing_queue_put(publisher->queue, publisher->broker->status_topic,
                                                  "offline", true);
        }
        send_waiting(publisher, session);
    }
    return false;
}

static void run(void *context)
{
    struct publisher *publisher = context;
    struct backoff backoff = {.first_s = first_pause_s, .max_s = max_pause_s};
    do {
        struct error err;
        struct mqtt_session *session =
            mqtt_session_open(publisher->broker, on_ack, publisher->queue, &err);
        double opened_s = clock_monotonic_s();
        if (session)
            mqtt_session_close(session, run_session(publisher, session, &err));
        if (is_closing(publisher))
            return;
        outgoing_queue_requeue(publisher->queue);
        set_state(publisher, PUBLISHER_WAITING, &err);
        /* A broker that accepts and then hangs up is not tried again any sooner. */
        if (clock_monotonic_s() - opened_s > max_pause_s)
            backoff_reset(&backoff);
    } while (worker_sleep(&publisher->worker, backoff_fail(&backoff)));
}

struct publisher *publisher_start(const struct mqtt_options *options, struct error *err)
{
    struct mqtt_broker *broker = mqtt_broker_create(options, err);
    if (!broker)
        return NULL;
    mosquitto_lib_init();
    struct publisher *publisher = g_new(struct publisher, 1);
    *publisher = (struct publisher){
        .broker = broker, .queue = outgoing_queue_create(), .close_by_s = INFINITY};
    outgoing_queue_put(publisher->queue, broker->status_topic, "online", true);
    publisher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool ok = publisher->wake_fd >= 0 ||
              error_set(err, ERROR_SYSTEM, "cannot open an eventfd: %s", g_strerror(errno));
    if (!ok || !worker_start(&publisher->worker, "mqtt", run, publisher, err))
        g_clear_pointer(&publisher, destroy);
    return publisher;
}

void publisher_finish(struct publisher *publisher)
{
    if (!publisher)
        return;
    publisher->close_by_s = clock_monotonic_s() + max_closing_s;
    worker_stop(&publisher->worker);
    eventfd_write(publisher->wake_fd, 1);
    /* Neither a resolver nor a TCP handshake can be interrupted. The process is about to end. */
    if (worker_join_within(&publisher->worker, max_closing_s + 0.2))
        destroy(publisher);
}

void publisher_send(struct publisher *publisher, const char *receiver, const char *kind,
                    const cJSON *json, bool is_retained)
{
    g_autofree char *topic = g_strjoin("/", publisher->broker->prefix, receiver, kind, NULL);
    char *payload = cJSON_PrintUnformatted(json);
    if (outgoing_queue_put(publisher->queue, topic, payload, is_retained))
        eventfd_write(publisher->wake_fd, 1);
    cJSON_free(payload);
}

struct publisher_status publisher_get_status(struct publisher *publisher)
{
    struct publisher_status status = {.counts = outgoing_queue_get_counts(publisher->queue)};
    pthread_mutex_lock(&publisher->mutex);
    status.state = publisher->state;
    status.error = publisher->error;
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

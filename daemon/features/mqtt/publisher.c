#include "features/mqtt/publisher.h"

#include <errno.h>
#include <math.h>
#include <mosquitto.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/mqtt/session.h"

const char *const publisher_state_names[] = {"connecting", "connected", "waiting"};

static const double first_pause_s = 0.5, max_pause_s = 15;
static const double max_leaving_s = 0.5;

struct publisher {
    struct mqtt_broker *broker;
    struct outgoing_queue *bag;
    int wake_fd;
    pthread_t thread;
    _Atomic double leave_by_s; /* infinite until it is told to finish */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    enum publisher_state state;
    struct error error;
    bool has_left;
    bool is_orphan; /* nobody waits for the thread any more, so it cleans up */
};

static void destroy(struct publisher *publisher)
{
    mqtt_broker_destroy(publisher->broker);
    outgoing_queue_destroy(publisher->bag);
    if (publisher->wake_fd >= 0)
        close(publisher->wake_fd);
    pthread_cond_destroy(&publisher->changed);
    g_free(publisher);
}

static bool is_leaving(const struct publisher *publisher)
{
    return isfinite(publisher->leave_by_s);
}

/* Logs each change once. */
static void set_state(struct publisher *publisher, enum publisher_state state,
                      const struct error *err)
{
    pthread_mutex_lock(&publisher->mutex);
    bool is_news = state != publisher->state || strcmp(err->text, publisher->error.text) != 0;
    publisher->state = state;
    publisher->error = *err;
    pthread_mutex_unlock(&publisher->mutex);
    const struct mqtt_broker *broker = publisher->broker;
    if (is_news && state == PUBLISHER_CONNECTED)
        log_info("MQTT broker %s, port %d: publishing under %s/", broker->host, broker->port,
                 broker->prefix);
    else if (is_news)
        log_warning("MQTT broker %s, port %d: %s", broker->host, broker->port, err->text);
}

static void on_receipt(void *bag, int message_id)
{
    outgoing_queue_on_receipt(bag, message_id);
}

static void send_waiting(struct publisher *publisher, struct mqtt_session *session)
{
    for (struct outgoing_queue_message *message; (message = outgoing_queue_take(publisher->bag));)
        message->id =
            mqtt_session_publish(session, message->topic, message->payload, message->is_retained);
}

/* Returns true if it has said goodbye. Otherwise the broker sends the will. */
static bool converse(struct publisher *publisher, struct mqtt_session *session, struct error *err)
{
    bool has_said_offline = false;
    while (mqtt_session_step(session, publisher->wake_fd, is_leaving(publisher) ? 0.05 : 1, err) &&
           clock_monotonic_s() < publisher->leave_by_s) {
        eventfd_t ignored;
        eventfd_read(publisher->wake_fd, &ignored);
        if (!mqtt_session_is_accepted(session))
            continue;
        set_state(publisher, PUBLISHER_CONNECTED, &(struct error){0});
        if (is_leaving(publisher) && outgoing_queue_is_empty(publisher->bag)) {
            if (has_said_offline)
                return true;
            has_said_offline = outgoing_queue_put(publisher->bag, publisher->broker->status_topic,
                                                  "offline", true);
        }
        send_waiting(publisher, session);
    }
    return false;
}

static void pause_for(struct publisher *publisher, double pause_s)
{
    double deadline_s = clock_monotonic_s() + pause_s;
    pthread_mutex_lock(&publisher->mutex);
    while (!is_leaving(publisher) &&
           clock_wait_until(&publisher->changed, &publisher->mutex, deadline_s)) {
    }
    pthread_mutex_unlock(&publisher->mutex);
}

static void keep_connected(struct publisher *publisher)
{
    double pause_s = first_pause_s;
    while (!is_leaving(publisher)) {
        struct error err;
        struct mqtt_session *session =
            mqtt_session_open(publisher->broker, on_receipt, publisher->bag, &err);
        double opened_s = clock_monotonic_s();
        if (session)
            mqtt_session_close(session, converse(publisher, session, &err));
        if (is_leaving(publisher))
            return;
        outgoing_queue_start_over(publisher->bag);
        set_state(publisher, PUBLISHER_WAITING, &err);
        /* A broker that accepts and hangs up earns no quick return. */
        if (clock_monotonic_s() - opened_s > max_pause_s)
            pause_s = first_pause_s;
        /* Many sensors lose their broker together, and should not come back together. */
        pause_for(publisher, pause_s * g_random_double_range(0.7, 1));
        pause_s = fmin(2 * pause_s, max_pause_s);
    }
}

static void *run(void *context)
{
    struct publisher *publisher = context;
    keep_connected(publisher);
    pthread_mutex_lock(&publisher->mutex);
    publisher->has_left = true;
    bool is_orphan = publisher->is_orphan;
    pthread_cond_broadcast(&publisher->changed);
    pthread_mutex_unlock(&publisher->mutex);
    if (is_orphan)
        destroy(publisher);
    return NULL;
}

struct publisher *publisher_start(const struct mqtt_options *options, struct error *err)
{
    struct mqtt_broker *broker = mqtt_broker_create(options, err);
    if (!broker)
        return NULL;
    mosquitto_lib_init();
    struct publisher *publisher = g_new(struct publisher, 1);
    *publisher = (struct publisher){.broker = broker,
                                    .bag = outgoing_queue_create(),
                                    .leave_by_s = INFINITY,
                                    .mutex = PTHREAD_MUTEX_INITIALIZER};
    outgoing_queue_put(publisher->bag, broker->status_topic, "online", true);
    publisher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool ok = publisher->wake_fd >= 0 ||
              error_set(err, ERROR_SYSTEM, "cannot open an eventfd: %s", g_strerror(errno));
    if (!ok || !thread_start(&publisher->thread, "mqtt", run, publisher, err))
        g_clear_pointer(&publisher, destroy);
    return publisher;
}

void publisher_finish(struct publisher *publisher)
{
    if (!publisher)
        return;
    pthread_t thread = publisher->thread;
    pthread_mutex_lock(&publisher->mutex);
    publisher->leave_by_s = clock_monotonic_s() + max_leaving_s;
    eventfd_write(publisher->wake_fd, 1);
    pthread_cond_broadcast(&publisher->changed);
    /* Neither a resolver nor a TCP handshake can be interrupted. */
    while (!publisher->has_left &&
           clock_wait_until(&publisher->changed, &publisher->mutex, publisher->leave_by_s + 0.2)) {
    }
    bool is_orphan = publisher->is_orphan = !publisher->has_left;
    pthread_mutex_unlock(&publisher->mutex);
    if (is_orphan) {
        pthread_detach(thread);
    } else {
        pthread_join(thread, NULL);
        destroy(publisher);
    }
}

void publisher_send(struct publisher *publisher, const char *receiver, const char *kind,
                    const cJSON *json, bool is_retained)
{
    g_autofree char *topic = g_strjoin("/", publisher->broker->prefix, receiver, kind, NULL);
    char *payload = cJSON_PrintUnformatted(json);
    if (outgoing_queue_put(publisher->bag, topic, payload, is_retained))
        eventfd_write(publisher->wake_fd, 1);
    cJSON_free(payload);
}

struct publisher_status publisher_get_status(struct publisher *publisher)
{
    struct publisher_status status = {.counts = outgoing_queue_get_counts(publisher->bag)};
    pthread_mutex_lock(&publisher->mutex);
    status.state = publisher->state;
    status.error = publisher->error;
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

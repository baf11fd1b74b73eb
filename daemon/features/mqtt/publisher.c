#include "features/mqtt/mqtt.h"

#include <errno.h>
#include <math.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"
#include "features/mqtt/subscriptions.h"

enum {
    KEEPALIVE_S = 30,
    GREETING_S = 10,
    AT_LEAST_ONCE = 1,
    FIRST_REFUSAL = 0x80, /* of MQTT's reason codes */
    MAX_HEADER_BYTES = 2048,
    OVERHEAD_BYTES = 160, /* of MQTT, TLS, TCP and IP, with the acknowledgement */
};

const char *const publisher_state_names[] = {"connecting", "connected", "waiting"};

static const double first_pause_s = 0.5, max_pause_s = 15;
static const double max_closing_s = 0.5;

struct publisher {
    struct mqtt_broker *broker;
    struct outgoing_queue *queue;
    struct latest_messages *latest;
    struct subscriptions *subscriptions;
    int wake_fd;
    struct worker worker;
    _Atomic double close_by_s;        /* infinite until it is told to finish */
    _Atomic double queued_bits_per_s; /* 0 for no limit */
    _Atomic double queued_s;

    pthread_mutex_t report_mutex; /* held while senders are told */
    bool is_finished;

    pthread_mutex_t mutex;
    enum publisher_state state;
    struct error error;
};

static void destroy(struct publisher *publisher)
{
    mqtt_broker_destroy(publisher->broker);
    outgoing_queue_destroy(publisher->queue);
    latest_messages_destroy(publisher->latest);
    subscriptions_destroy(publisher->subscriptions);
    if (publisher->wake_fd >= 0)
        close(publisher->wake_fd);
    g_free(publisher);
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

/* One connection, from its first packet to its loss. */
struct session {
    struct publisher *publisher;
    struct mosquitto *client;
    double greeting_deadline_s;
    double queued_due_s; /* monotonic; when the rate allows the next queued message */
    bool is_version_5, is_accepted, has_logged_refusal;
    struct error failure; /* the first, which is the cause */
};

static bool fail(struct session *session, const char *reason)
{
    if (!session->failure.code)
        error_set(&session->failure, ERROR_DEVICE, "%s", reason);
    return false;
}

static bool check(struct session *session, int result)
{
    if (result == MOSQ_ERR_SUCCESS)
        return true;
    return fail(session, result == MOSQ_ERR_ERRNO ? g_strerror(errno)
                         : result == MOSQ_ERR_EAI ? "its name cannot be resolved"
                                                  : mosquitto_strerror(result));
}

static void on_log(struct mosquitto *client G_GNUC_UNUSED, void *session, int level,
                   const char *text)
{
    if (level == MOSQ_LOG_ERR)
        fail(session, text);
}

static void on_connect(struct mosquitto *client G_GNUC_UNUSED, void *context, int refusal)
{
    struct session *session = context;
    if (refusal == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION)
        fail(session, "sites and hubs need a broker that speaks MQTT 5");
    else if (refusal)
        fail(session, session->is_version_5 ? mosquitto_reason_string(refusal)
                                            : mosquitto_connack_string(refusal));
    else
        latest_messages_set_connected(session->publisher->latest, true);
    session->is_accepted = !refusal;
}

static void on_publish(struct mosquitto *client G_GNUC_UNUSED, void *context, int message_id,
                       int reason, const mosquitto_property *properties G_GNUC_UNUSED)
{
    struct session *session = context;
    g_autofree char *refused =
        outgoing_queue_on_ack(session->publisher->queue, message_id, reason < FIRST_REFUSAL);
    if (refused && !session->has_logged_refusal)
        log_warning("the MQTT broker refuses %s (%s): its access rules must allow that topic",
                    refused, mosquitto_reason_string(reason));
    session->has_logged_refusal |= refused != NULL;
}

static void on_subscribe(struct mosquitto *client G_GNUC_UNUSED, void *context, int message_id,
                         int count, const int *granted)
{
    struct session *session = context;
    subscriptions_on_ack(session->publisher->subscriptions, message_id,
                         count > 0 && granted[0] < FIRST_REFUSAL);
}

static void on_unsubscribe(struct mosquitto *client G_GNUC_UNUSED, void *context, int message_id)
{
    struct session *session = context;
    latest_messages_on_ack(session->publisher->latest, message_id);
}

static void on_message(struct mosquitto *client G_GNUC_UNUSED, void *context,
                       const struct mosquitto_message *message,
                       const mosquitto_property *properties)
{
    struct session *session = context;
    subscriptions_deliver(session->publisher->subscriptions, message, properties);
}

/* OpenSSL would otherwise ask for an encrypted key's pass phrase on the terminal. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static int give_no_pass_phrase(char *buffer G_GNUC_UNUSED, int size G_GNUC_UNUSED,
                               int is_writing G_GNUC_UNUSED, void *client G_GNUC_UNUSED)
{
    return 0;
}

static bool set_up_tls(struct session *session)
{
    const struct mqtt_broker *broker = session->publisher->broker;
    /* The library takes a client's certificate only along with a file or folder of authorities. */
    const char *folder = broker->ca_file ? NULL : "/etc/ssl/certs";
    return check(session, mosquitto_int_option(session->client, MOSQ_OPT_TLS_USE_OS_CERTS,
                                               !broker->ca_file)) &&
           check(session, mosquitto_tls_set(session->client, broker->ca_file, folder,
                                            broker->certificate, broker->key, give_no_pass_phrase));
}

/* The library reads a packet whole, whatever its size, and only MQTT 5 lets a client set a limit.
 */
static bool send_connect(struct session *session)
{
    const struct mqtt_broker *broker = session->publisher->broker;
    mosquitto_property *properties = NULL;
    session->is_version_5 = subscriptions_restart(session->publisher->subscriptions);
    if (session->is_version_5) {
        mosquitto_int_option(session->client, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
        mosquitto_property_add_int32(&properties, MQTT_PROP_MAXIMUM_PACKET_SIZE,
                                     MQTT_MAX_PAYLOAD_BYTES + MAX_HEADER_BYTES);
    }
    bool ok = check(session, mosquitto_connect_bind_v5(session->client, broker->host, broker->port,
                                                       KEEPALIVE_S, NULL, properties));
    mosquitto_property_free_all(&properties);
    return ok;
}

static bool connect_client(struct session *session)
{
    static const char will[] = "offline";
    const struct mqtt_broker *broker = session->publisher->broker;
    struct mosquitto *client = session->client;
    mosquitto_log_callback_set(client, on_log);
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_publish_v5_callback_set(client, on_publish);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_unsubscribe_callback_set(client, on_unsubscribe);
    mosquitto_message_v5_callback_set(client, on_message);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, true);
    g_autofree char *password = NULL;
    return mqtt_broker_password(broker, &password, &session->failure) &&
           check(session, mosquitto_username_pw_set(client, broker->username, password)) &&
           check(session, mosquitto_will_set(client, broker->status_topic, sizeof will - 1, will,
                                             AT_LEAST_ONCE, true)) &&
           (!broker->has_tls || set_up_tls(session)) && send_connect(session);
}

/* Waits up to `timeout_s` for the broker or a wake-up, and does what is due. The library's own loop
 * is not used: it selects, which fails with a thousand viewers' sockets open, and it queues without
 * a bound. */
static bool exchange(struct session *session, double timeout_s)
{
    struct mosquitto *client = session->client;
    struct pollfd watched[] = {
        {.fd = mosquitto_socket(client),
         .events = mosquitto_want_write(client) ? POLLIN | POLLOUT : POLLIN},
        {.fd = session->publisher->wake_fd, .events = POLLIN},
    };
    poll(watched, G_N_ELEMENTS(watched), (int)(timeout_s * 1000));
    int ready = watched[0].revents;
    if (((ready & ~POLLOUT) && !check(session, mosquitto_loop_read(client, 1))) ||
        ((ready & POLLOUT) && !check(session, mosquitto_loop_write(client, 1))) ||
        !check(session, mosquitto_loop_misc(client)))
        return false;
    /* During a TLS handshake the library takes a reset for a reason to try again. */
    if (mosquitto_socket(client) < 0 || (ready & (POLLHUP | POLLERR)))
        return check(session, MOSQ_ERR_CONN_LOST);
    return session->is_accepted || clock_monotonic_s() < session->greeting_deadline_s ||
           fail(session, "it does not answer");
}

static bool put_status(struct publisher *publisher, const char *text)
{
    return outgoing_queue_put(publisher->queue,
                              &(struct mqtt_outgoing){publisher->broker->status_topic, text,
                                                      strlen(text), .delivery = MQTT_RETAINED});
}

static void report_to_senders(struct publisher *publisher)
{
    pthread_mutex_lock(&publisher->report_mutex);
    if (!publisher->is_finished)
        outgoing_queue_report(publisher->queue);
    pthread_mutex_unlock(&publisher->report_mutex);
}

static struct mqtt_message *take_if_due(struct session *session)
{
    const double burst_s = 1;
    struct publisher *publisher = session->publisher;
    double now_s = clock_monotonic_s(), bits_per_s = publisher->queued_bits_per_s;
    if (now_s < session->queued_due_s && !worker_is_stopping(&publisher->worker))
        return NULL;
    struct mqtt_message *next = outgoing_queue_take(publisher->queue);
    if (!next)
        return NULL;
    size_t bits = 8 * (strlen(next->topic) + g_bytes_get_size(next->payload) + OVERHEAD_BYTES);
    double cost_s = bits_per_s > 0 ? (double)bits / bits_per_s : 0;
    publisher->queued_s = publisher->queued_s + cost_s;
    session->queued_due_s = fmax(session->queued_due_s, now_s - burst_s) + cost_s;
    return next;
}

static void send_what_waits(struct session *session)
{
    struct publisher *publisher = session->publisher;
    if (session->is_version_5)
        check(session, subscriptions_send(publisher->subscriptions, session->client));
    check(session, latest_messages_send(publisher->latest, session->client));
    for (struct mqtt_message *next; (next = take_if_due(session));) {
        size_t size = 0;
        const void *payload = g_bytes_get_data(next->payload, &size);
        int result = mosquitto_publish(session->client, &next->id, next->topic, (int)size, payload,
                                       AT_LEAST_ONCE, next->is_retained);
        /* One that can never be sent must not come back with each new connection. */
        if (result == MOSQ_ERR_OVERSIZE_PACKET || result == MOSQ_ERR_INVAL ||
            result == MOSQ_ERR_MALFORMED_UTF8) {
            next->id = -1;
            on_publish(session->client, session, next->id,
                       result == MOSQ_ERR_OVERSIZE_PACKET ? MQTT_RC_PACKET_TOO_LARGE
                                                          : MQTT_RC_TOPIC_NAME_INVALID,
                       NULL);
        } else {
            check(session, result);
        }
    }
}

static void run_session(struct session *session)
{
    struct publisher *publisher = session->publisher;
    session->greeting_deadline_s = clock_monotonic_s() + GREETING_S;
    bool has_sent_offline = false;
    while (!session->failure.code &&
           exchange(session, worker_is_stopping(&publisher->worker) ? 0.05 : 1) &&
           clock_monotonic_s() < publisher->close_by_s) {
        eventfd_t ignored;
        eventfd_read(publisher->wake_fd, &ignored);
        report_to_senders(publisher);
        if (!session->is_accepted)
            continue;
        set_state(publisher, PUBLISHER_CONNECTED, &(struct error){0});
        if (worker_is_stopping(&publisher->worker) && outgoing_queue_is_empty(publisher->queue)) {
            if (has_sent_offline) {
                mosquitto_disconnect(session->client); /* or the broker would send the will */
                return;
            }
            has_sent_offline = put_status(publisher, "offline");
        }
        send_what_waits(session);
    }
}

static void run(void *context)
{
    struct publisher *publisher = context;
    struct backoff backoff = {.first_s = first_pause_s, .max_s = max_pause_s};
    if (!worker_wait(&publisher->worker, INFINITY))
        return;
    do {
        struct session session = {.publisher = publisher};
        session.client = mosquitto_new(publisher->broker->client_id, true, &session);
        bool is_open = session.client ? connect_client(&session) : check(&session, MOSQ_ERR_ERRNO);
        double opened_s = clock_monotonic_s();
        if (is_open)
            run_session(&session);
        mosquitto_destroy(session.client);
        latest_messages_set_connected(publisher->latest, false);
        report_to_senders(publisher);
        if (worker_is_stopping(&publisher->worker))
            return;
        outgoing_queue_requeue(publisher->queue);
        set_state(publisher, PUBLISHER_WAITING, &session.failure);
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
    *publisher = (struct publisher){.broker = broker,
                                    .queue = outgoing_queue_create(),
                                    .latest = latest_messages_create(),
                                    .subscriptions = subscriptions_create(),
                                    .close_by_s = INFINITY};
    put_status(publisher, "online");
    publisher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool ok = publisher->wake_fd >= 0 ||
              error_set(err, ERROR_SYSTEM, "cannot open an eventfd: %s", g_strerror(errno));
    if (!ok || !worker_start(&publisher->worker, "mqtt", run, publisher, err))
        g_clear_pointer(&publisher, destroy);
    return publisher;
}

void publisher_connect(struct publisher *publisher)
{
    worker_wake(&publisher->worker);
}

void publisher_finish(struct publisher *publisher)
{
    publisher->close_by_s = clock_monotonic_s() + max_closing_s;
    worker_stop(&publisher->worker);
    eventfd_write(publisher->wake_fd, 1);
    /* Neither a resolver nor a TCP handshake can be interrupted. The process is about to end. */
    if (worker_join_within(&publisher->worker, max_closing_s + 0.2)) {
        destroy(publisher);
        return;
    }
    pthread_mutex_lock(&publisher->report_mutex);
    publisher->is_finished = true;
    pthread_mutex_unlock(&publisher->report_mutex);
}

void publisher_put(struct publisher *publisher, const struct mqtt_outgoing *message)
{
    if (message->delivery == MQTT_LATEST)
        latest_messages_put(publisher->latest, message);
    else if (!outgoing_queue_put(publisher->queue, message))
        return;
    eventfd_write(publisher->wake_fd, 1);
}

void publisher_repeat_retained(struct publisher *publisher)
{
    outgoing_queue_repeat_retained(publisher->queue);
    eventfd_write(publisher->wake_fd, 1);
}

void publisher_allow_queued(struct publisher *publisher, double bits_per_s)
{
    publisher->queued_bits_per_s = publisher->queued_bits_per_s + bits_per_s;
}

bool publisher_has_room(struct publisher *publisher)
{
    return latest_messages_have_room(publisher->latest);
}

struct mqtt_subscription *publisher_subscribe(struct publisher *publisher,
                                              const struct mqtt_subscriber *subscriber)
{
    struct mqtt_subscription *subscription =
        subscriptions_add(publisher->subscriptions, subscriber);
    eventfd_write(publisher->wake_fd, 1);
    return subscription;
}

void publisher_unsubscribe(struct publisher *publisher, struct mqtt_subscription *subscription)
{
    if (!subscription)
        return;
    subscriptions_remove(publisher->subscriptions, subscription);
    eventfd_write(publisher->wake_fd, 1);
}

const struct mqtt_broker *publisher_broker(const struct publisher *publisher)
{
    return publisher->broker;
}

void publisher_send(struct publisher *publisher, const char *receiver, const char *kind,
                    const cJSON *json, bool is_retained)
{
    g_autofree char *topic = g_strjoin("/", publisher->broker->prefix, receiver, kind, NULL);
    char *payload = cJSON_PrintUnformatted(json);
    publisher_put(publisher,
                  &(struct mqtt_outgoing){topic, payload, strlen(payload),
                                          .delivery = is_retained ? MQTT_RETAINED : MQTT_QUEUED});
    cJSON_free(payload);
}

struct publisher_status publisher_get_status(struct publisher *publisher)
{
    struct publisher_status status = {.counts = outgoing_queue_get_counts(publisher->queue),
                                      .latest = latest_messages_get_counts(publisher->latest),
                                      .queued_s = publisher->queued_s,
                                      .oversized =
                                          subscriptions_oversized(publisher->subscriptions)};
    pthread_mutex_lock(&publisher->mutex);
    status.state = publisher->state;
    status.error = publisher->error;
    pthread_mutex_unlock(&publisher->mutex);
    return status;
}

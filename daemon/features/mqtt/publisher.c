#include "features/mqtt/mqtt.h"

#include <errno.h>
#include <math.h>
#include <mosquitto.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"

enum {
    KEEPALIVE_S = 30,
    GREETING_S = 10,
    AT_LEAST_ONCE = 1,
};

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
    bool is_accepted;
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
    session->is_accepted = !refusal || fail(session, mosquitto_connack_string(refusal));
}

static void on_publish(struct mosquitto *client G_GNUC_UNUSED, void *context, int message_id)
{
    struct session *session = context;
    outgoing_queue_on_ack(session->publisher->queue, message_id);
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

static bool connect_client(struct session *session)
{
    static const char will[] = "offline";
    const struct mqtt_broker *broker = session->publisher->broker;
    struct mosquitto *client = session->client;
    mosquitto_log_callback_set(client, on_log);
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_publish_callback_set(client, on_publish);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, true);
    g_autofree char *password = NULL;
    return mqtt_broker_password(broker, &password, &session->failure) &&
           check(session, mosquitto_username_pw_set(client, broker->username, password)) &&
           check(session, mosquitto_will_set(client, broker->status_topic, sizeof will - 1, will,
                                             AT_LEAST_ONCE, true)) &&
           (!broker->has_tls || set_up_tls(session)) &&
           check(session, mosquitto_connect(client, broker->host, broker->port, KEEPALIVE_S));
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
        if (!session->is_accepted)
            continue;
        set_state(publisher, PUBLISHER_CONNECTED, &(struct error){0});
        if (worker_is_stopping(&publisher->worker) && outgoing_queue_is_empty(publisher->queue)) {
            if (has_sent_offline) {
                mosquitto_disconnect(session->client); /* or the broker would send the will */
                return;
            }
            has_sent_offline = outgoing_queue_put(publisher->queue, publisher->broker->status_topic,
                                                  "offline", true);
        }
        for (struct mqtt_message *next; (next = outgoing_queue_take(publisher->queue));)
            check(session, mosquitto_publish(session->client, &next->id, next->topic,
                                             (int)strlen(next->payload), next->payload,
                                             AT_LEAST_ONCE, next->is_retained));
    }
}

static void run(void *context)
{
    struct publisher *publisher = context;
    struct backoff backoff = {.first_s = first_pause_s, .max_s = max_pause_s};
    do {
        struct session session = {.publisher = publisher};
        session.client = mosquitto_new(publisher->broker->client_id, true, &session);
        bool is_open = session.client ? connect_client(&session) : check(&session, MOSQ_ERR_ERRNO);
        double opened_s = clock_monotonic_s();
        if (is_open)
            run_session(&session);
        mosquitto_destroy(session.client);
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

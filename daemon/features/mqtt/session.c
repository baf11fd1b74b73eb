/* The library's own loop is not used: it selects, which fails with a thousand viewers' sockets
 * open, and it queues without a bound. */
#include "features/mqtt/session.h"

#include <errno.h>
#include <glib.h>
#include <mosquitto.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"

enum {
    KEEPALIVE_S = 30,
    GREETING_S = 10,
    AT_LEAST_ONCE = 1,
};

struct mqtt_session {
    struct mosquitto *client;
    const struct mqtt_broker *broker;
    mqtt_ack *on_ack;
    void *context;
    double greeting_deadline_s;
    bool is_accepted;
    struct error failure; /* the first, which is the cause */
};

static bool fail(struct mqtt_session *session, const char *reason)
{
    if (!session->failure.code)
        error_set(&session->failure, ERROR_DEVICE, "%s", reason);
    return false;
}

static bool check(struct mqtt_session *session, int result)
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
    struct mqtt_session *session = context;
    session->is_accepted = !refusal || fail(session, mosquitto_connack_string(refusal));
}

static void on_publish(struct mosquitto *client G_GNUC_UNUSED, void *context, int message_id)
{
    struct mqtt_session *session = context;
    session->on_ack(session->context, message_id);
}

/* OpenSSL would otherwise ask for an encrypted key's pass phrase on the terminal. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static int give_no_pass_phrase(char *buffer G_GNUC_UNUSED, int size G_GNUC_UNUSED,
                               int is_writing G_GNUC_UNUSED, void *client G_GNUC_UNUSED)
{
    return 0;
}

static bool set_up_tls(struct mqtt_session *session)
{
    const struct mqtt_broker *broker = session->broker;
    /* The library takes a client's certificate only along with a file or folder of authorities. */
    const char *folder = broker->ca_file ? NULL : "/etc/ssl/certs";
    return check(session, mosquitto_int_option(session->client, MOSQ_OPT_TLS_USE_OS_CERTS,
                                               !broker->ca_file)) &&
           check(session, mosquitto_tls_set(session->client, broker->ca_file, folder,
                                            broker->certificate, broker->key, give_no_pass_phrase));
}

static bool connect_client(struct mqtt_session *session)
{
    static const char will[] = "offline";
    const struct mqtt_broker *broker = session->broker;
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

struct mqtt_session *mqtt_session_open(const struct mqtt_broker *broker, mqtt_ack *on_ack,
                                       void *context, struct error *err)
{
    struct mqtt_session *session = g_new(struct mqtt_session, 1);
    *session = (struct mqtt_session){.broker = broker, .on_ack = on_ack, .context = context};
    session->client = mosquitto_new(broker->client_id, true, session);
    if (!(session->client ? connect_client(session) : check(session, MOSQ_ERR_ERRNO))) {
        *err = session->failure;
        mqtt_session_close(session, false);
        return NULL;
    }
    session->greeting_deadline_s = clock_monotonic_s() + GREETING_S;
    return session;
}

void mqtt_session_close(struct mqtt_session *session, bool is_closing)
{
    if (is_closing)
        mosquitto_disconnect(session->client);
    mosquitto_destroy(session->client);
    g_free(session);
}

static bool exchange(struct mqtt_session *session, int wake_fd, double timeout_s)
{
    struct mosquitto *client = session->client;
    struct pollfd watched[] = {
        {.fd = mosquitto_socket(client),
         .events = mosquitto_want_write(client) ? POLLIN | POLLOUT : POLLIN},
        {.fd = wake_fd, .events = POLLIN},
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

bool mqtt_session_step(struct mqtt_session *session, int wake_fd, double timeout_s,
                       struct error *err)
{
    if (!session->failure.code && exchange(session, wake_fd, timeout_s))
        return true;
    *err = session->failure;
    return false;
}

bool mqtt_session_is_accepted(const struct mqtt_session *session)
{
    return session->is_accepted;
}

int mqtt_session_publish(struct mqtt_session *session, const char *topic, const char *payload,
                         bool is_retained)
{
    int message_id = 0;
    check(session, mosquitto_publish(session->client, &message_id, topic, (int)strlen(payload),
                                     payload, AT_LEAST_ONCE, is_retained));
    return message_id;
}

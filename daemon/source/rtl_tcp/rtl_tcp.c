/* A dongle behind an rtl_tcp server: a greeting, then raw samples one way and commands the other.
 * The protocol has no acknowledgements or time stamps. A retune therefore drops all that was queued
 * on the way, plus COMMAND_S for each command and NETWORK_S. Only a server or a round trip slower
 * than that gets old samples labelled with the new tuning. */
#include <gio/gio.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <rtl-sdr.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "source/rtl2832.h"
#include "source/rtl_tcp/network_clock.h"
#include "source/rtl_tcp/protocol.h"

/* Allowances for executing one command, and for the round trip. */
#define COMMAND_S 0.06
#define NETWORK_S 0.1
/* Well short of the 20 s or more that rtl_tcp queues before it silently drops blocks. */
#define MAX_BACKLOG_S 8.0

enum {
    DEFAULT_PORT = 1234,
    TIMEOUT_S = 3,
    COMMAND_BYTES = 5,
    POLL_US = 50000,
    SERVER_BUFFER_BYTES = 262144,
};

struct client {
    char *name;
    GCancellable *cancellable;

    /* Of the present connection. */
    GSocketConnection *connection;
    GSocket *socket;
    uint32_t tuner;
    size_t block_bytes; /* worth waking for */
    struct network_clock clock;
    struct sample_timing timing; /* of the last read */
    /* Bytes keep their offsets in the server's buffer, which rejoins a sample split by a read. */
    size_t filled;
    char buffer[SERVER_BUFFER_BYTES];
};

static GSocketConnectable *parse_address(const char *name)
{
    const char *rest = name + strlen(rtl_tcp_backend.prefix);
    g_autofree char *text = g_strstrip(g_strdup(rest + strspn(rest, "/")));
    if (g_str_has_suffix(text, "/"))
        text[strlen(text) - 1] = '\0';
    if (!text[0] || text[0] == ':' || strpbrk(text, "/ @"))
        return NULL;
    return g_network_address_parse(text, DEFAULT_PORT, NULL);
}

static void *client_create(const char *name, struct capabilities *capabilities,
                           struct reservation *reservation G_GNUC_UNUSED, struct error *err)
{
    g_autoptr(GSocketConnectable) address = parse_address(name);
    if (!address) {
        error_set(err, ERROR_INVALID, "source: \"%s\" is not of the form rtl_tcp://HOST:PORT",
                  name);
        return NULL;
    }
    rtl2832_init_capabilities(capabilities, "rtl_tcp", "rtl_tcp");
    struct client *client = g_new0(struct client, 1);
    client->name = g_strdup(name);
    client->cancellable = g_cancellable_new();
    /* Made now and kept, or GLib makes one for each wait under a lock that TSan cannot see. */
    g_cancellable_get_fd(client->cancellable);
    return client;
}

static void client_cancel(void *self)
{
    struct client *client = self;
    g_cancellable_cancel(client->cancellable);
}

static void client_destroy(void *self)
{
    struct client *client = self;
    g_cancellable_release_fd(client->cancellable);
    g_object_unref(client->cancellable);
    g_free(client->name);
    g_free(client);
}

static bool read_greeting(struct client *client, struct error *err)
{
    struct {
        char magic[4];
        uint32_t tuner, gain_count;
    } greeting;
    gsize got = 0;
    g_input_stream_read_all(g_io_stream_get_input_stream(G_IO_STREAM(client->connection)),
                            &greeting, sizeof greeting, &got, client->cancellable, NULL);
    if (got == 0)
        return error_set(err, ERROR_DEVICE,
                         "%s sends no RTL0 greeting: it is not an rtl_tcp server, or it is busy "
                         "with another client",
                         client->name);
    if (got < sizeof greeting || memcmp(greeting.magic, "RTL0", sizeof greeting.magic) != 0)
        return error_set(err, ERROR_DEVICE, "%s is not an rtl_tcp server: its greeting is not RTL0",
                         client->name);
    client->tuner = GUINT32_FROM_BE(greeting.tuner);
    return true;
}

static void read_capabilities(uint32_t tuner, struct capabilities *capabilities)
{
    rtl2832_init_capabilities(capabilities, "rtl_tcp", "rtl_tcp");
    rtl2832_add_tuner(capabilities, tuner);
    /* The protocol cannot choose the tuner's filter, nor tell a V4 from another R828D. */
    if (tuner == RTLSDR_TUNER_R820T)
        capabilities->status.frequencies[0].low_hz = RTL2832_NARROW_FILTER_LOWEST_HZ;
    if (tuner == RTLSDR_TUNER_R828D) {
        capabilities->status.frequencies[0].low_hz = RTL2832_BLOG_V4_LOWEST_HZ;
        capabilities->status.warning =
            "rtl_tcp has an R828D tuner: below 26.3 MHz only a Blog V4 tunes "
            "right, and a V4 needs librtlsdr 2.0 or later on the server";
    }
}

static enum open_result connect_to_server(struct client *client, struct error *err)
{
    g_clear_object(&client->connection);
    g_autoptr(GSocketClient) connector = g_socket_client_new();
    g_autoptr(GError) failure = NULL;
    g_socket_client_set_enable_proxy(connector, FALSE);
    g_socket_client_set_timeout(connector, TIMEOUT_S);
    /* Parsed again, since an address caches what its name resolved to. */
    g_autoptr(GSocketConnectable) address = parse_address(client->name);
    client->connection = g_socket_client_connect(connector, address, client->cancellable, &failure);
    if (!client->connection) {
        error_set(err, ERROR_DEVICE, "%s: %s", client->name, failure->message);
        return OPEN_ABSENT;
    }
    double began_s = clock_monotonic_s();
    if (!read_greeting(client, err)) {
        g_clear_object(&client->connection);
        /* Waiting for a busy or frozen server already served as the back-off. */
        return clock_monotonic_s() - began_s > TIMEOUT_S - 1 ? OPEN_ABSENT : OPEN_FAILED;
    }
    client->socket = g_socket_connection_get_socket(client->connection);
    g_socket_set_option(client->socket, IPPROTO_TCP, TCP_NODELAY, 1, NULL);
    /* From here on the two threads share the socket, and the supervisor watches for silence. */
    g_socket_set_timeout(client->socket, 0);
    g_socket_set_blocking(client->socket, FALSE);
    client->filled = 0;
    return OPEN_DONE;
}

static enum open_result client_open(void *self, struct capabilities *capabilities,
                                    struct error *err)
{
    struct client *client = self;
    enum open_result result = connect_to_server(client, err);
    if (result == OPEN_DONE)
        read_capabilities(client->tuner, capabilities);
    return result;
}

static void add_command(GByteArray *commands, uint8_t opcode, double value)
{
    uint32_t argument = GUINT32_TO_BE((uint32_t)llround(value));
    g_byte_array_append(commands, &opcode, 1);
    g_byte_array_append(commands, (const uint8_t *)&argument, sizeof argument);
}

/* `sent` is NULL on a new connection, where the last client may have left anything. */
static void list_commands(GByteArray *commands, const struct source_config *sent,
                          const struct source_config *config, uint32_t tuner)
{
    /* Leaving direct sampling resets the tuner, and only that turns an FC0012's AGC back on. */
    bool is_reset =
        !sent || sent->direct_sampling != config->direct_sampling ||
        (tuner == RTLSDR_TUNER_FC0012 && config->gain_db == GAIN_AGC && sent->gain_db != GAIN_AGC);
    bool new_ppm = !sent || sent->ppm != config->ppm;
    bool new_bias = !sent || sent->bias_tee != config->bias_tee;
    if (new_bias && !config->bias_tee)
        add_command(commands, RTL_TCP_SET_BIAS_TEE, 0);
    if (is_reset)
        add_command(commands, RTL_TCP_SET_DIRECT_SAMPLING, config->direct_sampling);
    /* The rate sets the filter, whose IF is worked out with the correction. */
    if (new_ppm)
        add_command(commands, RTL_TCP_SET_PPM, config->ppm);
    if (is_reset || new_ppm)
        add_command(commands, RTL_TCP_SET_RATE, config->sample_rate_hz);
    if (!sent)
        add_command(commands, RTL_TCP_SET_DIGITAL_AGC, 0);
    if (!isnan(config->gain_db) && (is_reset || sent->gain_db != config->gain_db)) {
        bool is_manual = config->gain_db != GAIN_AGC;
        if (is_reset || !is_manual || !isfinite(sent->gain_db))
            add_command(commands, RTL_TCP_SET_MANUAL_GAIN, is_manual);
        if (is_manual)
            add_command(commands, RTL_TCP_SET_GAIN, config->gain_db * 10);
    }
    if (is_reset || sent->frequency_hz != config->frequency_hz)
        add_command(commands, RTL_TCP_SET_FREQUENCY, config->frequency_hz);
    if (new_bias && config->bias_tee)
        add_command(commands, RTL_TCP_SET_BIAS_TEE, 1);
}

static bool send_commands(struct client *client, const GByteArray *commands)
{
    return g_socket_send(client->socket, (const char *)commands->data, commands->len, NULL, NULL) ==
           (gssize)commands->len;
}

static enum tune_result client_tune(void *self, const struct source_config *sent,
                                    const struct source_config *config, struct error *err)
{
    struct client *client = self;
    /* Samples queued at one rate cannot be timed at another; reconnecting discards them. */
    if (sent && config->sample_rate_hz != sent->sample_rate_hz) {
        if (connect_to_server(client, err) != OPEN_DONE)
            return TUNE_FAILED;
        sent = NULL;
    }
    if (!sent)
        network_clock_start(&client->clock, config->sample_rate_hz, clock_raw_s());

    g_autoptr(GByteArray) commands = g_byte_array_new();
    list_commands(commands, sent, config, client->tuner);
    if (commands->len > 0 && !send_commands(client, commands)) {
        error_set(err, ERROR_DEVICE, "%s takes no commands", client->name);
        return TUNE_FAILED;
    }
    /* Waiting here also keeps rapid retunes from queueing up in the server. */
    clock_sleep_s(COMMAND_S * commands->len / COMMAND_BYTES);
    return TUNE_DONE;
}

/* Reads up to the end of the server's buffer. Returns the bytes that came within a short wait, or
 * -1 once the connection is gone. */
static gssize receive(struct client *client)
{
    client->filled %= SERVER_BUFFER_BYTES;
    size_t wanted = CLAMP(client->block_bytes, 1, SERVER_BUFFER_BYTES - client->filled);
    g_socket_set_option(client->socket, SOL_SOCKET, SO_RCVLOWAT, (int)wanted, NULL);
    g_socket_condition_timed_wait(client->socket, G_IO_IN, POLL_US, NULL, NULL);
    g_autoptr(GError) failure = NULL;
    gssize got = g_socket_receive(client->socket, client->buffer + client->filled,
                                  SERVER_BUFFER_BYTES - client->filled, NULL, &failure);
    if (got <= 0)
        return g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK) ? 0 : -1;
    size_t count = (client->filled + (size_t)got) / 2 - client->filled / 2;
    client->timing = network_clock_observe(&client->clock, count, clock_raw_s());
    client->filled += (size_t)got;
    return got;
}

static void discard_for(struct client *client, double duration_s)
{
    double end_s = clock_monotonic_s() + duration_s;
    while (receive(client) >= 0 && clock_monotonic_s() < end_s) {
    }
}

static void client_close(void *self, const struct source_config *sent)
{
    struct client *client = self;
    if (client->connection && sent && sent->bias_tee) {
        g_autoptr(GByteArray) commands = g_byte_array_new();
        add_command(commands, RTL_TCP_SET_BIAS_TEE, 0);
        /* A server that sees the connection drop forgets the commands that it has not run. */
        if (send_commands(client, commands))
            discard_for(client, COMMAND_S + 2 * NETWORK_S);
    }
    g_clear_object(&client->connection);
}

/* What has queued up, and the buffer that the server is filling, may be at the old rate. */
static void skip_stale_buffers(struct client *client, struct reader *reader)
{
    discard_for(client, NETWORK_S);
    while (!reader_should_stop(reader) && receive(client) >= 0 &&
           client->filled != SERVER_BUFFER_BYTES) {
    }
}

/* Delivers the samples that the last read completed. Fails once they are no longer live. */
static bool deliver(struct client *client, size_t read_bytes, struct reader *reader,
                    struct error *err)
{
    size_t first = (client->filled - read_bytes) / 2;
    size_t count = client->filled / 2 - first;
    double rate_hz = client->clock.sample_rate_hz;
    double behind_s = clock_raw_s() - client->clock.next_s;
    if (behind_s > MAX_BACKLOG_S) {
        reader_deliver(reader, &(struct delivery){.lost_before = (uint64_t)(behind_s * rate_hz),
                                                  .settled_s = -INFINITY});
        return error_set(err, ERROR_DEVICE,
                         "%s, or the network, does not keep up with %s; lower sample_rate_hz",
                         client->name, quantity_format(rate_hz, "S/s").text);
    }
    reader_deliver(reader, &(struct delivery){.samples = client->buffer + 2 * first,
                                              .count = count,
                                              .lost_before = client->timing.lost,
                                              .lost_within = client->timing.lost_from_ago,
                                              .settled_s = client->timing.taken_s - NETWORK_S});
    return true;
}

static bool client_stream(void *self, const struct source_config *config, struct reader *reader,
                          struct error *err)
{
    struct client *client = self;
    client->block_bytes = (size_t)(2 * config->sample_rate_hz * config->block_s);
    skip_stale_buffers(client, reader);
    while (!reader_should_stop(reader)) {
        gssize got = receive(client);
        if (got < 0)
            return error_set(err, ERROR_DEVICE, "%s closed the connection", client->name);
        if (got > 0 && !deliver(client, (size_t)got, reader, err))
            return false;
    }
    return true;
}

const struct backend rtl_tcp_backend = {
    .public_error = "no samples are coming from the rtl_tcp server",
    .stall_error = "the rtl_tcp server has stopped sending samples; connecting again",
    .prefix = "rtl_tcp:",
    .create = client_create,
    .resolve = rtl2832_resolve,
    .cancel = client_cancel,
    .destroy = client_destroy,
    .open = client_open,
    .tune = client_tune,
    .close = client_close,
    .stream = client_stream,
};

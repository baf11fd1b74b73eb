#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/iq_convert.h"
#include "base/log.h"
#include "features/rtl_tcp/server.h"

enum {
    CHUNK_SAMPLES = 32768,
    CHUNKS_PER_TURN = 8, /* then the rest of the loop has its turn */
    /* The kernel would otherwise hide many seconds of a slow client's backlog. */
    MAX_UNSENT_BYTES = 256 << 10,
    READ_BYTES = 4096,
    MAX_BEHIND_S = 5,
    MAX_COMMANDS_PER_S = 2000,
};

struct client {
    struct share_server *server;
    struct ring *ring;
    int fd;
    uv_poll_t poll;
    uv_async_t wakeup; /* from the ring */
    bool awaits_room;
    char peer[INET6_ADDRSTRLEN];

    struct protocol protocol;
    struct rate_limit command_rate;

    struct ring_cursor cursor;
    size_t filled, sent; /* of `bytes` */
    uint8_t bytes[2 * CHUNK_SAMPLES];
    float samples[2 * CHUNK_SAMPLES]; /* room for the widest format */
};

static const char too_slow[] = "it, or the network, does not keep up with the samples";

/* `fault` is NULL if the client has left, or has had all of the input. */
static bool end(struct client *client, const char *fault)
{
    client->server->clients_dropped += fault != NULL;
    if (fault)
        share_log(client->server, log_warning, "dropped %s: %s", client->peer, fault);
    else
        share_log(client->server, log_info, "%s has left", client->peer);
    client_close(client);
    return false;
}

static bool is_far_behind(struct client *client, const struct ring_span *span)
{
    double behind_samples = (double)ring_backlog(client->ring, &client->cursor);
    return span->is_paced && behind_samples > MAX_BEHIND_S * span->params.tuning.sample_rate_hz;
}

/* A sweep's hops are passed over. Returns false if the samples have been overwritten. */
static bool refill(struct client *client, struct ring_span *span)
{
    if (span->params.is_sweeping)
        return ring_read(client->ring, &client->cursor, span, NULL);
    size_t count = span->count = MIN(span->count, CHUNK_SAMPLES);
    if (!ring_read(client->ring, &client->cursor, span, client->samples))
        return false;
    iq_to_cu8(span->params.tuning.format, client->samples, count, client->bytes);
    if (span->params.analysis.swap_iq)
        iq_swap(IQ_CU8, client->bytes, count);
    client->filled = 2 * count;
    client->sent = 0;
    return true;
}

/* Returns false if the connection is gone. */
static bool flush(struct client *client)
{
    if (client->sent == client->filled)
        return true;
    ssize_t count =
        send(client->fd, client->bytes + client->sent, client->filled - client->sent, MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR;
    client->sent += (size_t)count;
    client->server->bytes_sent += (size_t)count;
    return true;
}

/* Returns false if the client has ended. */
static bool send_samples(struct client *client, bool *has_more)
{
    *has_more = true;
    for (int i = 0; i < CHUNKS_PER_TURN; i++) {
        if (!flush(client))
            return end(client, NULL);
        struct ring_span span;
        uint64_t skipped = 0;
        enum ring_result found = ring_peek(client->ring, &client->cursor, &span, &skipped);
        bool is_full = client->sent < client->filled;
        if (skipped || (is_full && found == RING_SAMPLES && is_far_behind(client, &span)))
            return end(client, too_slow);
        if (is_full)
            return true;
        if (found != RING_SAMPLES) {
            *has_more = false;
            return found == RING_EMPTY || end(client, NULL);
        }
        if (!refill(client, &span))
            return end(client, too_slow);
    }
    return true;
}

/* Returns false if the client has ended. */
static bool read_commands(struct client *client)
{
    uint8_t bytes[READ_BYTES];
    ssize_t count = recv(client->fd, bytes, sizeof bytes, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        return end(client, NULL);
    for (ssize_t i = 0; i < count; i++) {
        struct tuning_command command;
        if (!protocol_take(&client->protocol, bytes[i], &command))
            continue;
        if (rate_limit_count(&client->command_rate, MAX_COMMANDS_PER_S, 1, clock_monotonic_s()) !=
            RATE_ALLOWED)
            return end(client, "it sends commands too fast");
        remote_tuning_take(client->server, command);
    }
    return !client->protocol.is_browser || end(client, "this port speaks rtl_tcp, not HTTP");
}

static void send_more(struct client *client);

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct client *client = poll->data;
    if (status < 0)
        end(client, NULL);
    else if ((!(events & UV_READABLE) || read_commands(client)) && (events & UV_WRITABLE))
        send_more(client);
}

static void watch(struct client *client, bool awaits_room)
{
    client->awaits_room = awaits_room;
    uv_poll_start(&client->poll, UV_READABLE | (awaits_room ? UV_WRITABLE : 0), on_ready);
}

static void send_more(struct client *client)
{
    bool has_more;
    if (!send_samples(client, &has_more))
        return;
    if (has_more != client->awaits_room)
        watch(client, has_more);
    /* A client whose socket stays full is looked at again as its backlog grows. */
    struct ring_extent extent;
    if (!has_more)
        ring_request_wake(client->ring, &client->cursor, 1);
    else if (!ring_get_extent(client->ring, &extent) || !extent.has_ended)
        ring_request_wake(client->ring, &client->cursor,
                          ring_backlog(client->ring, &client->cursor) + CHUNK_SAMPLES);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct client *client = wakeup->data;
    if (!uv_is_closing((uv_handle_t *)&client->poll))
        send_more(client);
}

static void wake(void *context)
{
    uv_async_send(context);
}

void client_open(struct share_server *server, int fd, const char *peer)
{
    struct client *client = g_new0(struct client, 1);
    g_ptr_array_add(server->clients, client);
    client->server = server;
    client->ring = receiver_ring(dispatcher_receiver(server->dispatcher));
    client->fd = fd;
    g_strlcpy(client->peer, peer, sizeof client->peer);
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT_BYTES}, sizeof(int));

    client->protocol = protocol_start(dispatcher_status(server->dispatcher)->source.name);
    client->filled = PROTOCOL_GREETING_BYTES;
    memcpy(client->bytes, client->protocol.greeting, client->filled);
    uv_async_init(server->app->loop, &client->wakeup, on_wakeup);
    client->cursor = (struct ring_cursor){.wake = wake, .context = &client->wakeup};
    ring_attach(client->ring, &client->cursor);

    uv_poll_init(server->app->loop, &client->poll, fd);
    client->poll.data = client->wakeup.data = client;
    watch(client, true);
}

static void on_wakeup_closed(uv_handle_t *handle)
{
    g_free(handle->data);
}

static void on_poll_closed(uv_handle_t *handle)
{
    uv_close((uv_handle_t *)&((struct client *)handle->data)->wakeup, on_wakeup_closed);
}

void client_close(struct client *client)
{
    g_ptr_array_remove(client->server->clients, client);
    ring_detach(client->ring, &client->cursor);
    uv_close((uv_handle_t *)&client->poll, on_poll_closed);
    close(client->fd);
}

const char *client_peer(const struct client *client)
{
    return client->peer;
}

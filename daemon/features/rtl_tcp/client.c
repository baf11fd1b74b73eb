#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/iq_convert.h"
#include "base/log.h"
#include "base/quantity.h"
#include "features/rtl_tcp/client_channel.h"
#include "features/rtl_tcp/server.h"

enum {
    CHUNK_SAMPLES = 32768,
    CHUNKS_PER_TURN = 8, /* then the rest of the loop has its turn */
    /* The kernel would otherwise hide many seconds of a slow client's backlog. */
    MAX_UNSENT_BYTES = 256 << 10,
    READ_BYTES = 4096,
    MAX_BEHIND_S = 5,
    MAX_COMMANDS_PER_S = 2000,
    /* A client says what it wants only after the greeting, and one command at a time. Its samples
     * wait for that. */
    GREETING_PAUSE_MS = 250,
    COMMAND_PAUSE_MS = 50,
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

    struct wish wish;
    uv_timer_t pause;
    const char *logged_reason;

    /* While `is_cutting`, libuv's pool has these, `bytes` and `samples`. */
    uv_work_t work;
    bool is_cutting;
    struct client_channel *channel;
    struct wish cut_wish;
    struct ring_span cut_span;
    struct error cut_error;

    unsigned users; /* its handles, and the pool */
    struct ring_cursor cursor;
    double silence_owed; /* a fraction of a sample */
    GByteArray *bytes;
    size_t sent;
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

static void release(struct client *client)
{
    if (--client->users > 0)
        return;
    client_channel_destroy(client->channel);
    g_byte_array_unref(client->bytes);
    g_free(client);
}

static bool is_closed(const struct client *client)
{
    return uv_is_closing((const uv_handle_t *)&client->poll);
}

/* Where commands tune the radio, every client gets what that gives. */
static struct wish wish_in_force(const struct client *client)
{
    return remote_tuning_obstacle(client->server) ? client->wish : NO_WISH;
}

struct service client_service(const struct client *client)
{
    const struct spectrum_params *params = dispatcher_params(client->server->dispatcher);
    struct wish wish = wish_in_force(client);
    struct service service = wish_service(&wish, &params->tuning);
    if (params->is_sweeping) {
        service.kind = SERVICE_NOTHING;
        service.reason = "the receiver is sweeping";
    }
    return service;
}

static void send_more(struct client *client);

static void cut(uv_work_t *work)
{
    struct client *client = work->data;
    client_channel_run(client->channel, &client->cut_wish, &client->cut_span, client->samples,
                       client->bytes, &client->cut_error);
}

static void on_cut(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct client *client = work->data;
    client->is_cutting = false;
    if (client->cut_span.count == 0)
        g_clear_pointer(&client->channel, client_channel_destroy);
    if (!is_closed(client) && client->cut_error.code)
        end(client, client->cut_error.text);
    else if (!is_closed(client))
        send_more(client);
    release(client);
}

static void start_cut(struct client *client, const struct ring_span *span)
{
    if (!client->channel)
        client->channel = client_channel_create(app_opencl(client->server->app));
    client->cut_wish = client->wish;
    client->cut_span = *span;
    client->is_cutting = true;
    client->users++;
    uv_queue_work(client->server->app->loop, &client->work, cut, on_cut);
}

static void add_silence(struct client *client, double samples)
{
    client->silence_owed += samples;
    guint count = (guint)client->silence_owed;
    client->silence_owed -= count;
    if (count > 0)
        memset(g_byte_array_set_size(client->bytes, 2 * count)->data, 128, 2 * (size_t)count);
}

/* The protocol cannot tell the client. */
static void log_reason(struct client *client, const struct service *service)
{
    if (service->reason && service->reason != client->logged_reason)
        share_log(client->server, log_warning, "%s asks for %s at %s: %s", client->peer,
                  quantity_format(service->frequency_hz, "Hz").text,
                  quantity_format(round(service->sample_rate_hz), "S/s").text, service->reason);
    client->logged_reason = service->reason;
}

/* A sweep's hops are passed over. Returns false if the samples have been overwritten. */
static bool refill(struct client *client, struct ring_span *span)
{
    if (span->params.is_sweeping)
        return ring_read(client->ring, &client->cursor, span, NULL);
    size_t count = span->count = MIN(span->count, CHUNK_SAMPLES);
    if (!ring_read(client->ring, &client->cursor, span, client->samples))
        return false;
    struct wish wish = wish_in_force(client);
    struct service service = wish_service(&wish, &span->params.tuning);
    log_reason(client, &service);
    if (service.kind == SERVICE_CHANNEL) {
        start_cut(client, span);
        return true;
    }
    g_clear_pointer(&client->channel, client_channel_destroy);
    if (service.kind == SERVICE_SILENCE)
        add_silence(client,
                    (double)count * service.sample_rate_hz / span->params.tuning.sample_rate_hz);
    if (service.kind == SERVICE_WHOLE_BAND) {
        uint8_t *bytes = g_byte_array_set_size(client->bytes, (guint)(2 * count))->data;
        iq_to_cu8(span->params.tuning.format, client->samples, count, bytes);
        if (span->params.analysis.swap_iq)
            iq_swap(IQ_CU8, bytes, count);
    }
    return true;
}

/* Returns false if the connection is gone. */
static bool flush(struct client *client)
{
    if (client->bytes->len == 0)
        return true;
    ssize_t count = send(client->fd, client->bytes->data + client->sent,
                         client->bytes->len - client->sent, MSG_NOSIGNAL);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR;
    client->sent += (size_t)count;
    client->server->bytes_sent += (size_t)count;
    if (client->sent == client->bytes->len)
        client->sent = g_byte_array_set_size(client->bytes, 0)->len;
    return true;
}

/* Returns false if the client has ended. */
static bool send_samples(struct client *client, bool *has_more)
{
    *has_more = true;
    for (int i = 0; i < CHUNKS_PER_TURN && !client->is_cutting; i++) {
        if (!flush(client))
            return end(client, NULL);
        if (uv_is_active((uv_handle_t *)&client->pause))
            return true;
        struct ring_span span;
        uint64_t skipped = 0;
        enum ring_result found = ring_peek(client->ring, &client->cursor, &span, &skipped);
        bool is_full = client->bytes->len > 0;
        if (skipped || (is_full && found == RING_SAMPLES && is_far_behind(client, &span)))
            return end(client, too_slow);
        if (is_full)
            return true;
        if (found == RING_ENDED && client->channel) {
            start_cut(client, &(struct ring_span){0});
            return true;
        }
        if (found != RING_SAMPLES) {
            *has_more = false;
            return found == RING_EMPTY || end(client, NULL);
        }
        if (!refill(client, &span))
            return end(client, too_slow);
    }
    return true;
}

static void on_pause_over(uv_timer_t *pause)
{
    struct client *client = pause->data;
    ring_hold(client->ring, client, RING_NO_HOLD);
    send_more(client);
}

/* Only the first command of a burst starts a pause, so that many cannot starve the client. */
static void take_wish(struct client *client, struct tuning_command command)
{
    if (wish_take(&client->wish, command) && remote_tuning_obstacle(client->server) &&
        !uv_is_active((uv_handle_t *)&client->pause))
        uv_timer_start(&client->pause, on_pause_over, COMMAND_PAUSE_MS, 0);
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
        take_wish(client, command);
        remote_tuning_take(client->server, command);
    }
    return !client->protocol.is_browser || end(client, "this port speaks rtl_tcp, not HTTP");
}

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
    /* The end of a cut or of a pause calls again. */
    bool is_waiting = client->is_cutting || uv_is_active((uv_handle_t *)&client->pause);
    if ((has_more && !is_waiting) != client->awaits_room)
        watch(client, !client->awaits_room);
    if (is_waiting)
        return;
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
    if (!is_closed(client))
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
    client->wish = NO_WISH;
    client->bytes =
        g_byte_array_append(g_byte_array_new(), client->protocol.greeting, PROTOCOL_GREETING_BYTES);
    uv_async_init(server->app->loop, &client->wakeup, on_wakeup);
    client->cursor = (struct ring_cursor){.wake = wake, .context = &client->wakeup};
    ring_attach(client->ring, &client->cursor);
    /* A pipe could fill the whole ring during the pause. */
    struct ring_extent extent = {0};
    ring_get_extent(client->ring, &extent);
    ring_hold(client->ring, client, extent.next_sample);
    uv_timer_init(server->app->loop, &client->pause);
    uv_timer_start(&client->pause, on_pause_over, GREETING_PAUSE_MS, 0);

    uv_poll_init(server->app->loop, &client->poll, fd);
    client->poll.data = client->wakeup.data = client->pause.data = client->work.data = client;
    client->users = 3;
    watch(client, true);
}

static void on_handle_closed(uv_handle_t *handle)
{
    release(handle->data);
}

void client_close(struct client *client)
{
    g_ptr_array_remove(client->server->clients, client);
    ring_detach(client->ring, &client->cursor);
    ring_hold(client->ring, client, RING_NO_HOLD);
    uv_close((uv_handle_t *)&client->poll, on_handle_closed);
    uv_close((uv_handle_t *)&client->wakeup, on_handle_closed);
    uv_close((uv_handle_t *)&client->pause, on_handle_closed);
    close(client->fd);
}

const char *client_peer(const struct client *client)
{
    return client->peer;
}

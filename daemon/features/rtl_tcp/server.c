#include "features/rtl_tcp/server.h"

#include <errno.h>
#include <unistd.h>

#include "base/ip_address.h"
#include "base/log.h"
#include "features/rtl_tcp/client.h"
#include "http/listener.h"

enum {
    PUMP_MS = 20, /* the ring wakes no one on the loop */
    ACCEPT_PAUSE_MS = 200,
};

struct outlet {
    struct receiver_list *receivers;
    size_t index;
    char *id;
    struct log_limit log_limit;
    struct remote_tuning *remote_tuning;

    int listener_fd;
    char address[LISTENER_ADDRESS_BYTES];
    uv_poll_t listener;
    uv_timer_t accept_pause, pump;

    struct client_host host;
    GPtrArray *clients;
    uint64_t clients_refused, clients_dropped, bytes_sent;
};

static void on_pump(uv_timer_t *timer)
{
    struct outlet *outlet = timer->data;
    /* Backwards, since one that ends leaves the array. */
    for (guint i = outlet->clients->len; i-- > 0;)
        client_pump(outlet->clients->pdata[i]);
}

static void on_command(void *context, struct command command)
{
    struct outlet *outlet = context;
    remote_tuning_take(outlet->remote_tuning, command);
}

static void on_end(void *context, struct client *client, enum client_end end)
{
    static const char *const faults[] = {
        [CLIENT_TOO_SLOW] = "it, or the network, does not keep up with the samples",
        [CLIENT_TOO_TALKATIVE] = "it sends commands too fast",
        [CLIENT_IS_BROWSER] = "this port speaks rtl_tcp, not HTTP",
    };
    struct outlet *outlet = context;
    if (faults[end]) {
        outlet->clients_dropped++;
        remark(&outlet->log_limit, log_warning, "dropped %s: %s", client_peer(client), faults[end]);
    } else {
        remark(&outlet->log_limit, log_info, "%s has left", client_peer(client));
    }
    g_ptr_array_remove(outlet->clients, client);
    client_close(client);
    if (outlet->clients->len == 0)
        uv_timer_stop(&outlet->pump);
}

static bool is_allowed(const struct string_list *allowed, const char *peer)
{
    g_autoptr(GInetAddress) address = ip_address_parse(peer);
    for (size_t i = 0; i < allowed->count; i++) {
        g_autoptr(GInetAddressMask) network = ip_network_parse(allowed->items[i]);
        if (network && ip_network_contains(network, address))
            return true;
    }
    return allowed->count == 0 && g_inet_address_get_is_loopback(address);
}

/* NULL if there is none. */
static const char *reason_to_refuse(const struct outlet *outlet, const char *peer)
{
    const struct settings *settings = receiver_list_settings(outlet->receivers);
    if (!is_allowed(&settings->receivers[outlet->index].share.allowed, peer))
        return "share_allowed does not list it";
    return outlet->clients->len < OUTLET_MAX_CLIENTS ? NULL : "the outlet is full";
}

static void admit(struct outlet *outlet, int fd, const char *peer)
{
    const char *reason = reason_to_refuse(outlet, peer);
    if (reason) {
        outlet->clients_refused++;
        remark(&outlet->log_limit, log_warning, "refused %s: %s", peer, reason);
        close(fd);
        return;
    }
    const char *source_name =
        dispatcher_status(receiver_list_dispatcher(outlet->receivers, outlet->index))->source.name;
    g_ptr_array_add(outlet->clients, client_open(&outlet->host, fd, peer, source_name));
    remark(&outlet->log_limit, log_info, "%s has connected", peer);
    if (outlet->clients->len == 1)
        uv_timer_start(&outlet->pump, on_pump, PUMP_MS, PUMP_MS);
}

static void resume_accepting(uv_timer_t *timer);

static void on_acceptable(uv_poll_t *listener, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct outlet *outlet = listener->data;
    char peer[INET6_ADDRSTRLEN];
    int fd = listener_accept(outlet->listener_fd, peer);
    if (fd >= 0) {
        admit(outlet, fd, peer);
    } else if (errno != EAGAIN) {
        /* Out of descriptors or memory, the listener stays readable and the loop would spin. */
        uv_poll_stop(listener);
        uv_timer_start(&outlet->accept_pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
    }
}

static void resume_accepting(uv_timer_t *timer)
{
    struct outlet *outlet = timer->data;
    uv_poll_start(&outlet->listener, UV_READABLE, on_acceptable);
}

static void start_handles(struct outlet *outlet, uv_loop_t *loop)
{
    uv_poll_init(loop, &outlet->listener, outlet->listener_fd);
    uv_timer_init(loop, &outlet->accept_pause);
    uv_timer_init(loop, &outlet->pump);
    outlet->listener.data = outlet->accept_pause.data = outlet->pump.data = outlet;
    resume_accepting(&outlet->accept_pause);
}

struct outlet *outlet_open(struct app *app, size_t index, struct error *err)
{
    const struct receiver_settings *settings =
        &receiver_list_settings(app->receivers)->receivers[index];
    struct outlet *outlet = g_new0(struct outlet, 1);
    outlet->listener_fd = listener_open_for("share", settings->share.listen, outlet->address, err);
    if (outlet->listener_fd < 0) {
        error_set(err, err->code, "receivers.%s.share: %s", settings->id, err->text);
        g_free(outlet);
        return NULL;
    }
    outlet->receivers = app->receivers;
    outlet->index = index;
    outlet->log_limit.id = outlet->id = g_strdup(settings->id);
    outlet->remote_tuning = remote_tuning_create(app, index, &outlet->log_limit);
    outlet->clients = g_ptr_array_new();
    outlet->host = (struct client_host){
        .loop = app->loop,
        .ring = receiver_ring(dispatcher_receiver(receiver_list_dispatcher(app->receivers, index))),
        .bytes_sent = &outlet->bytes_sent,
        .on_command = on_command,
        .on_end = on_end,
        .context = outlet,
    };
    start_handles(outlet, app->loop);
    log_info("%s: sharing at rtl_tcp://%s", outlet->id, outlet->address);
    return outlet;
}

void outlet_close(struct outlet *outlet)
{
    while (outlet->clients->len > 0)
        client_close(g_ptr_array_steal_index(outlet->clients, 0));
    remote_tuning_close(outlet->remote_tuning);
    uv_close((uv_handle_t *)&outlet->listener, NULL);
    uv_close((uv_handle_t *)&outlet->accept_pause, NULL);
    uv_close((uv_handle_t *)&outlet->pump, NULL);
    close(outlet->listener_fd);
}

void outlet_destroy(struct outlet *outlet)
{
    remote_tuning_destroy(outlet->remote_tuning);
    g_ptr_array_unref(outlet->clients);
    g_free(outlet->id);
    g_free(outlet);
}

struct outlet_status outlet_get_status(const struct outlet *outlet)
{
    struct outlet_status status = {.id = outlet->id,
                                   .address = outlet->address,
                                   .clients = outlet->clients->len,
                                   .obeys_tuning = remote_tuning_obeys(outlet->remote_tuning),
                                   .clients_refused = outlet->clients_refused,
                                   .clients_dropped = outlet->clients_dropped,
                                   .bytes_sent = outlet->bytes_sent,
                                   .remote_tuning =
                                       remote_tuning_get_counts(outlet->remote_tuning)};
    for (guint i = 0; i < outlet->clients->len; i++)
        status.peers[i] = client_peer(outlet->clients->pdata[i]);
    return status;
}

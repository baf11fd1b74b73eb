#include "features/rtl_tcp/server.h"

#include <errno.h>
#include <unistd.h>

#include "base/ip_address.h"
#include "base/log.h"
#include "features/rtl_tcp/share_settings.h"

enum {
    ACCEPT_PAUSE_MS = 200,
};

static void on_command(void *context, struct tuning_command command)
{
    struct share_server *server = context;
    remote_tuning_take(server->remote_tuning, command);
}

static void on_end(void *context, struct client *client, enum client_end end)
{
    static const char *const faults[] = {
        [CLIENT_TOO_SLOW] = "it, or the network, does not keep up with the samples",
        [CLIENT_FLOODS] = "it sends commands too fast",
        [CLIENT_IS_BROWSER] = "this port speaks rtl_tcp, not HTTP",
    };
    struct share_server *server = context;
    if (faults[end]) {
        server->clients_dropped++;
        share_log(&server->log, log_warning, "dropped %s: %s", client_peer(client), faults[end]);
    } else {
        share_log(&server->log, log_info, "%s has left", client_peer(client));
    }
    g_ptr_array_remove(server->clients, client);
    client_close(client);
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
static const char *reason_to_refuse(const struct share_server *server, const char *peer)
{
    if (!is_allowed(&share_settings_of(dispatcher_settings(server->dispatcher))->share_allowed,
                    peer))
        return "share_allowed does not list it";
    return server->clients->len < SHARE_MAX_CLIENTS ? NULL : "the server is full";
}

static void admit(struct share_server *server, int fd, const char *peer)
{
    const char *reason = reason_to_refuse(server, peer);
    if (reason) {
        server->clients_refused++;
        share_log(&server->log, log_warning, "refused %s: %s", peer, reason);
        close(fd);
        return;
    }
    const char *source_name = dispatcher_status(server->dispatcher)->source.name;
    g_ptr_array_add(server->clients, client_open(&server->host, fd, peer, source_name));
    share_log(&server->log, log_info, "%s has connected", peer);
}

static void resume_accepting(uv_timer_t *timer);

static void on_acceptable(uv_poll_t *listener, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct share_server *server = listener->data;
    char peer[INET6_ADDRSTRLEN];
    int fd = listener_accept(server->listener_fd, peer);
    if (fd >= 0) {
        admit(server, fd, peer);
    } else if (errno != EAGAIN) {
        /* Out of descriptors or memory, the listener stays readable and the loop would spin. */
        uv_poll_stop(listener);
        uv_timer_start(&server->accept_pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
    }
}

static void resume_accepting(uv_timer_t *timer)
{
    struct share_server *server = timer->data;
    uv_poll_start(&server->listener, UV_READABLE, on_acceptable);
}

static void start_handles(struct share_server *server, uv_loop_t *loop)
{
    uv_poll_init(loop, &server->listener, server->listener_fd);
    uv_timer_init(loop, &server->accept_pause);
    server->listener.data = server->accept_pause.data = server;
    resume_accepting(&server->accept_pause);
}

bool share_server_open(void *state, struct app *app, struct dispatcher *dispatcher,
                       struct error *err)
{
    struct share_server *server = state;
    const char *id = dispatcher_id(dispatcher);
    const char *listen = share_settings_of(dispatcher_settings(dispatcher))->share;
    if (!listen)
        return true;
    server->listener_fd = listener_open_for("share", listen, server->address, err);
    if (server->listener_fd < 0)
        return error_set(err, err->code, "receivers.%s.share: %s", id, err->text);
    server->dispatcher = dispatcher;
    server->log.id = id;
    server->remote_tuning = remote_tuning_create(app, dispatcher, &server->log);
    server->clients = g_ptr_array_new();
    server->host = (struct client_host){.loop = app->loop,
                                        .ring = receiver_ring(dispatcher_receiver(dispatcher)),
                                        .bytes_sent = &server->bytes_sent,
                                        .on_command = on_command,
                                        .on_end = on_end,
                                        .context = server};
    start_handles(server, app->loop);
    log_info("%s: sharing at rtl_tcp://%s", id, server->address);
    return true;
}

void share_server_close(void *state)
{
    struct share_server *server = state;
    if (!server->clients)
        return;
    while (server->clients->len > 0)
        client_close(g_ptr_array_steal_index(server->clients, 0));
    remote_tuning_close(server->remote_tuning);
    uv_close((uv_handle_t *)&server->listener, NULL);
    uv_close((uv_handle_t *)&server->accept_pause, NULL);
    close(server->listener_fd);
}

void share_server_destroy(void *state)
{
    struct share_server *server = state;
    remote_tuning_destroy(server->remote_tuning);
    g_clear_pointer(&server->clients, g_ptr_array_unref);
}

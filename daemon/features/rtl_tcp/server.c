#include "features/rtl_tcp/server.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/ip_address.h"
#include "base/log.h"

enum {
    ACCEPT_PAUSE_MS = 200,
    MAX_LOG_LINES_PER_MINUTE = 30,
};

const struct share_settings *share_settings_of(const struct receiver_settings *receiver)
{
    return receiver_settings_of(receiver, &share_setting_group);
}

void share_log(struct share_server *server, void (*write)(const char *format, ...),
               const char *format, ...)
{
    const char *id = dispatcher_id(server->dispatcher);
    enum rate_result result =
        rate_limit_count(&server->log_rate, MAX_LOG_LINES_PER_MINUTE, 60, clock_monotonic_s());
    if (result == RATE_FIRST_EXCESS)
        log_warning("%s: share: the rest of this minute is only counted, in the status", id);
    if (result != RATE_ALLOWED)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write("%s: share: %s", id, text);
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
        share_log(server, log_warning, "refused %s: %s", peer, reason);
        close(fd);
        return;
    }
    client_open(server, fd, peer);
    share_log(server, log_info, "%s has connected", peer);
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
    server->app = app;
    server->clients = g_ptr_array_new();
    uv_poll_init(app->loop, &server->listener, server->listener_fd);
    uv_timer_init(app->loop, &server->accept_pause);
    uv_timer_init(app->loop, &server->tuning_timer);
    server->listener.data = server->accept_pause.data = server->tuning_timer.data = server;
    resume_accepting(&server->accept_pause);
    log_info("%s: sharing at rtl_tcp://%s", id, server->address);
    return true;
}

void share_server_close(void *state)
{
    struct share_server *server = state;
    if (!server->clients)
        return;
    while (server->clients->len > 0)
        client_close(server->clients->pdata[0]);
    g_clear_pointer(&server->clients, g_ptr_array_unref);
    uv_close((uv_handle_t *)&server->tuning_timer, NULL);
    uv_close((uv_handle_t *)&server->listener, NULL);
    uv_close((uv_handle_t *)&server->accept_pause, NULL);
    close(server->listener_fd);
}

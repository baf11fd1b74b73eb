#include "features/rtl_tcp/server.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/ip_address.h"
#include "base/log.h"
#include "dsp/channel_cut.h"

enum {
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

static bool admit(void *context, int fd, const char *peer)
{
    struct share_server *server = context;
    const char *reason = reason_to_refuse(server, peer);
    if (reason) {
        server->clients_refused++;
        share_log(server, log_warning, "refused %s: %s", peer, reason);
        close(fd);
    } else {
        client_open(server, fd, peer);
        share_log(server, log_info, "%s has connected", peer);
    }
    return true;
}

/* A failure shows when a client asks for a channel. */
static void build_kernels(uv_work_t *work)
{
    const struct share_server *server = work->data;
    const struct opencl_context *opencl = app_opencl(server->app);
    struct error ignored;
    if (opencl)
        channel_cutter_destroy(channel_cutter_create(opencl, &ignored));
}

/* A client waits for its greeting, but rtl_433 gives up if samples then stall for two seconds. So
 * connections are left in the backlog until the kernels for a channel are in the driver's cache. */
static void start_accepting(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct share_server *server = work->data;
    if (server->clients)
        tcp_listener_start(&server->listener, server->app->loop);
}

bool share_server_open(void *state, struct app *app, struct dispatcher *dispatcher,
                       struct error *err)
{
    struct share_server *server = state;
    const char *id = dispatcher_id(dispatcher);
    const char *listen = share_settings_of(dispatcher_settings(dispatcher))->share;
    if (!listen)
        return true;
    server->listener = (struct tcp_listener){admit, .context = server};
    if (!tcp_listener_open(&server->listener, "share", listen, err))
        return error_set(err, err->code, "receivers.%s.share: %s", id, err->text);
    server->dispatcher = dispatcher;
    server->app = app;
    server->clients = g_ptr_array_new();
    uv_timer_init(app->loop, &server->tuning_timer);
    server->tuning_timer.data = server;
    server->building.data = server;
    uv_queue_work(app->loop, &server->building, build_kernels, start_accepting);
    log_info("%s: sharing at rtl_tcp://%s", id, server->listener.address);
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
    tcp_listener_close(&server->listener);
}

/* Accepts connections, runs libwebsockets and passes its callbacks on. */
#include "http/server.h"

#include <fcntl.h>
#include <openssl/ssl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "http/connection_list.h"
#include "http/listener.h"
#include "http/request_reader.h"

enum {
    WEBSOCKET_READ_BYTES = 1024,
    WEBSOCKET_WRITE_BYTES = 1 << 20,
    LIBRARY_TIMEOUT_S = 15, /* longer than ours, which come with a reply */
    SPARE_DESCRIPTORS = 8,
    OTHER_DESCRIPTORS = 64, /* for radios, files and OpenCL */
    MAX_UNNEEDED_DESCRIPTORS = 16384,
};

struct http_server {
    uv_loop_t *loop;
    struct http_handlers handlers;
    SSL_CTX *identity; /* NULL for plain HTTP */
    struct tcp_listener listener;
    struct lws_context *context;
    int spare_fds[SPARE_DESCRIPTORS]; /* numbered below the context's own */
    size_t spare_count;
    struct connection_list connections;
    struct websocket_list websockets;
};

static int on_client_event(struct lws *wsi, enum lws_callback_reasons reason, void *session,
                           void *in, size_t size)
{
    struct connection *connection = lws_get_opaque_user_data(wsi);
    struct websocket *socket = session;
    if (connection)
        return request_reader_on_event(connection, wsi, reason, session, in, size) ? 0 : -1;
    if (socket && socket->list)
        return websocket_on_event(socket, reason, in, size) ? 0 : -1;
    return -1;
}

/* Other callbacks may come with a stand-in for `wsi`, and anything at all for `session`. */
static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *session, void *in,
                    size_t size)
{
    switch (reason) {
    case LWS_CALLBACK_OPENSSL_LOAD_EXTRA_SERVER_VERIFY_CERTS: {
        struct http_server *server = lws_context_user(lws_get_context(wsi));
        tls_configure(session, &server->identity);
        return 0;
    }
    case LWS_CALLBACK_SERVER_NEW_CLIENT_INSTANTIATED:
    case LWS_CALLBACK_HTTP:
    case LWS_CALLBACK_HTTP_BODY:
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_RAW_RX:
    case LWS_CALLBACK_ESTABLISHED:
    case LWS_CALLBACK_RECEIVE:
    case LWS_CALLBACK_SERVER_WRITEABLE:
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        return on_client_event(wsi, reason, session, in, size);
    default:
        return 0;
    }
}

/* Wants no other in this round with TLS, where a handshake takes up to milliseconds, nor when full:
 * an evicted client's descriptor closes only afterwards. */
static bool on_accept(void *context, int fd, const char *peer)
{
    struct http_server *server = context;
    connection_list_add(&server->connections, fd, peer);
    return !server->identity && !connection_list_is_full(&server->connections);
}

/* Bug in libwebsockets 4.1: it closes its eventfd twice as it ends, and the second time hits
 * whatever another thread has opened in between. A new descriptor takes the lowest free number, so
 * lower ones are held from before the eventfd is made until just before it is closed. */
static void hold_spare_descriptors(struct http_server *server)
{
    while (server->spare_count < SPARE_DESCRIPTORS) {
        int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return;
        server->spare_fds[server->spare_count++] = fd;
    }
}

static void stop_library(struct http_server *server)
{
    while (server->spare_count > 0)
        close(server->spare_fds[--server->spare_count]);
    if (server->context)
        lws_context_destroy(server->context);
}

static uint64_t library_options(const struct http_server *server)
{
    /* What is not HTTP, or is plain on a TLS port, falls back to RAW_RX, which refuses it. */
    uint64_t options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                       LWS_SERVER_OPTION_UV_NO_SIGSEGV_SIGFPE_SPIN |
                       LWS_SERVER_OPTION_FALLBACK_TO_APPLY_LISTEN_ACCEPT_CONFIG;
    if (server->identity) /* the second includes DO_SSL_GLOBAL_INIT */
        options |= LWS_SERVER_OPTION_CREATE_VHOST_SSL_CTX |
                   LWS_SERVER_OPTION_ALLOW_NON_SSL_ON_SSL_PORT |
                   LWS_SERVER_OPTION_DISABLE_OS_CA_CERTS;
    return options;
}

static bool start_library(struct http_server *server, struct error *err)
{
    static const struct lws_protocols protocols[] = {
        {.name = "http",
         .callback = on_event,
         .per_session_data_size = sizeof(struct websocket),
         .rx_buffer_size = WEBSOCKET_READ_BYTES,
         .tx_packet_size = WEBSOCKET_WRITE_BYTES},
        {0},
    };
    /* A viewer may read nothing, and so answer no ping, for two minutes. */
    static const lws_retry_bo_t ping_policy = {.secs_since_valid_ping = 30,
                                               .secs_since_valid_hangup = 150};
    void *loops[] = {server->loop};
    struct lws_context_creation_info info = {
        .options = library_options(server),
        .user = server,
        .foreign_loops = loops,
        .pcontext = &server->context,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .alpn = "http/1.1",
        .gid = -1,
        .uid = -1,
        /* Past this it hangs up. Our own limit is lower, and comes with a reply. */
        .max_http_header_data = UINT16_MAX,
        /* Bug in libwebsockets 4.1: on libuv it stalls on a TLS record that needs many reads. */
        .pt_serv_buf_size = 2 * SSL3_RT_MAX_PLAIN_LENGTH,
        .timeout_secs = LIBRARY_TIMEOUT_S,
        .timeout_secs_ah_idle = LIBRARY_TIMEOUT_S,
        .keepalive_timeout = LIBRARY_TIMEOUT_S,
        .retry_and_idle_policy = &ping_policy,
    };
    /* Any client could fill the log with its complaints. */
    lws_set_log_level(0, NULL);
    hold_spare_descriptors(server);
    server->context = lws_create_context(&info);
    if (!server->context)
        return error_set(err, ERROR_SYSTEM,
                         "libwebsockets cannot run on libuv: install libwebsockets-evlib-uv");
    server->connections.vhost = lws_create_vhost(server->context, &info);
    if (server->connections.vhost)
        return true;
    stop_library(server);
    uv_run(server->loop, UV_RUN_NOWAIT);
    return error_set(err, ERROR_SYSTEM, "libwebsockets cannot start its server");
}

/* Sets the limit on open files to what is needed and allowed. Returns the clients' share. */
static size_t descriptors_reserve(size_t max_sockets)
{
    rlim_t wanted = (rlim_t)descriptors_needed(max_sockets, MAX_CONNECTIONS) + OTHER_DESCRIPTORS;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    /* libwebsockets has a table as long as the limit. Given a shorter one, it searches that. */
    rlim_t kept = MIN(limit.rlim_cur, MAX_UNNEEDED_DESCRIPTORS);
    struct rlimit changed = {MIN(MAX(wanted, kept), limit.rlim_max), limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &changed) == 0)
        limit = changed;
    size_t total = (size_t)MIN(wanted, limit.rlim_cur);
    size_t for_clients = total - MIN(OTHER_DESCRIPTORS, total / 2);
    size_t for_sockets = for_clients - MIN(descriptors_needed(0, MIN_CONNECTIONS), for_clients);
    if (for_sockets < max_sockets)
        log_warning("the limit of %zu open files admits %zu viewers, not %zu; raise it with "
                    "ulimit -n or LimitNOFILE",
                    total, for_sockets, max_sockets);
    return for_clients;
}

struct http_server *http_server_create(uv_loop_t *loop, const struct http_config *config,
                                       const struct http_handlers *handlers, struct error *err)
{
    struct http_server *server = g_new0(struct http_server, 1);
    server->loop = loop;
    server->handlers = *handlers;
    server->websockets =
        (struct websocket_list){.loop = loop, .max_message_bytes = config->max_message_bytes};
    server->connections = (struct connection_list){.loop = loop,
                                                   .handlers = &server->handlers,
                                                   .websockets = &server->websockets,
                                                   .max_body_bytes = config->max_body_bytes,
                                                   .requires_tls = config->tls_certificate != NULL};
    server->listener = (struct tcp_listener){on_accept, .context = server};
    if (config->tls_certificate)
        server->identity = tls_identity_load(config->tls_certificate, config->tls_key, err);
    bool ok = (server->identity || !config->tls_certificate) &&
              tcp_listener_open(&server->listener, "listen", config->listen, err);
    if (ok)
        server->connections.max_descriptors = descriptors_reserve(config->max_sockets);
    if (!ok || !start_library(server, err)) {
        http_server_destroy(server);
        return NULL;
    }
    tcp_listener_start(&server->listener, loop);
    return server;
}

const char *http_server_address(const struct http_server *server)
{
    return server->listener.address;
}

const char *http_server_scheme(const struct http_server *server)
{
    return server->identity ? "https" : "http";
}

void http_server_renew_identity(struct http_server *server, SSL_CTX *identity)
{
    SSL_CTX_free(server->identity);
    server->identity = identity;
}

void http_server_revoke(struct http_server *server, bool ends_all, const char *reason)
{
    connection_list_revoke(&server->connections, ends_all, reason);
    for (GList *link = server->websockets.open.head; link; link = link->next)
        if (ends_all || ((struct websocket *)link->data)->has_token)
            websocket_close(link->data, HTTP_CLOSE_POLICY, reason);
}

void http_server_close(struct http_server *server)
{
    if (!server->listener.is_open)
        return;
    tcp_listener_close(&server->listener);
    connection_list_close(&server->connections);
    websocket_list_close(&server->websockets);
    stop_library(server);
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    /* On a loop that is not its own, the context needs a second call once its handles have gone. */
    stop_library(server);
    tcp_listener_close(&server->listener);
    SSL_CTX_free(server->identity);
    g_free(server);
}

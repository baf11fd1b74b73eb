/* Accepts connections within the descriptor limit, and sorts libwebsockets' callbacks. */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "http/internal.h"

enum {
    MAX_CONNECTIONS = 1024, /* that are not WebSockets */
    MIN_CONNECTIONS = 16,   /* that WebSockets must leave room for */
    OTHER_DESCRIPTORS = 64, /* for radios, files and OpenCL */
    ACCEPTS_PER_WAKE = 32,
    ACCEPT_PAUSE_MS = 100,
    RECEIVE_PIECE_BYTES = 1024,
    SEND_PIECE_BYTES = 1 << 20,
    LIBRARY_TIMEOUT_S = 15, /* longer than ours, which come with a reply */
};

/* A viewer may read nothing, and so answer no ping, for two minutes. */
static const lws_retry_bo_t ping_policy = {.secs_since_valid_ping = 30,
                                           .secs_since_valid_hangup = 150};

static void become_socket(struct connection *connection, struct websocket *socket)
{
    struct http_server *server = connection->server;
    struct lws *wsi = connection->wsi;
    void *owner = g_steal_pointer(&connection->socket_owner);
    connection_close(connection);
    socket_on_open(socket, server, wsi, owner);
}

static bool on_connection_event(struct connection *connection, enum lws_callback_reasons reason,
                                void *session, void *in, size_t size)
{
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        return request_on_head(connection);
    case LWS_CALLBACK_HTTP_BODY:
        return request_on_body(connection, in, size);
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
        return request_on_body_end(connection);
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return request_on_upgrade(connection, in);
    case LWS_CALLBACK_ESTABLISHED:
        become_socket(connection, session);
        return true;
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL: /* the last moment at which a reply can be written */
        connection_on_input_end(connection);
        return true;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY:
        connection_on_released(connection);
        return true;
    default:
        return true;
    }
}

static bool on_socket_event(struct websocket *socket, enum lws_callback_reasons reason,
                            const void *in, size_t size)
{
    switch (reason) {
    case LWS_CALLBACK_RECEIVE:
        socket_on_receive(socket, in, size);
        return true;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        socket_on_writable(socket);
        return true;
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
        return socket_on_peer_close(socket);
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        socket_on_closed(socket);
        return true;
    default:
        return true;
    }
}

/* Some of the other callbacks come with a stand-in for `wsi` and anything at all for `session`. */
static bool is_about_a_client(enum lws_callback_reasons reason)
{
    switch (reason) {
    case LWS_CALLBACK_HTTP:
    case LWS_CALLBACK_HTTP_BODY:
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_ESTABLISHED:
    case LWS_CALLBACK_RECEIVE:
    case LWS_CALLBACK_SERVER_WRITEABLE:
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY:
        return true;
    default:
        return false;
    }
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *session, void *in,
                    size_t size)
{
    if (!is_about_a_client(reason))
        return 0;
    struct connection *connection = lws_get_opaque_user_data(wsi);
    struct websocket *socket = session;
    if (connection)
        return on_connection_event(connection, reason, session, in, size) ? 0 : -1;
    if (socket && socket->server)
        return on_socket_event(socket, reason, in, size) ? 0 : -1;
    return -1;
}

static const struct lws_protocols protocols[] = {
    {.name = "http",
     .callback = on_event,
     .per_session_data_size = sizeof(struct websocket),
     .rx_buffer_size = RECEIVE_PIECE_BYTES,
     .tx_packet_size = SEND_PIECE_BYTES},
    {0},
};

void server_drop_after(struct lws *wsi, int delay_s)
{
    lws_set_timeout(wsi, PENDING_TIMEOUT_USER_OK, delay_s);
    /* On libuv, it looks at new timeouts only after one of its own descriptors wakes it. */
    lws_cancel_service(lws_get_context(wsi));
}

/* A WebSocket takes one and a connection two. A tunnel adds two to either. */
static size_t count_descriptors(const struct http_server *server, size_t sockets,
                                size_t connections)
{
    return sockets + 2 * connections + (server->identity ? 2 * (sockets + connections) : 0);
}

bool server_has_room_for_socket(const struct http_server *server)
{
    return count_descriptors(server, server->sockets.length + 1, MIN_CONNECTIONS) <=
           server->max_descriptors;
}

bool http_has_room_for_pieces(const struct http_request *request)
{
    const struct http_server *server = ((const struct connection *)request)->server;
    size_t streams = 1;
    for (const GList *link = server->connections.head; link; link = link->next)
        streams += ((const struct connection *)link->data)->phase == PHASE_STREAMING;
    return streams <= MAX_CONNECTIONS / 2 &&
           count_descriptors(server, server->sockets.length, streams + MIN_CONNECTIONS) <=
               server->max_descriptors;
}

static const struct refusal crowded = {503, "busy", "the server has too many connections"};

static bool close_idle_connection(struct http_server *server)
{
    for (GList *link = server->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (connection->phase == PHASE_HEAD)
            reply_refuse_directly(connection->fd, crowded);
        else if (connection->phase != PHASE_LINGERING)
            continue;
        connection_close(connection);
        return true;
    }
    return false;
}

static bool close_idle_tunnel(struct http_server *server)
{
    for (GList *link = server->tunnels.head; link; link = link->next)
        if (tunnel_close_if_idle(link->data))
            return true;
    return false;
}

/* At the limit, a newcomer takes the place of the oldest client that has asked for nothing. */
static bool make_room(struct http_server *server)
{
    size_t sockets = server->sockets.length;
    size_t wanted = MAX(sockets + server->connections.length, server->tunnels.length) - sockets + 1;
    if (wanted <= MAX_CONNECTIONS &&
        count_descriptors(server, sockets, wanted) <= server->max_descriptors)
        return true;
    return server->identity ? close_idle_tunnel(server) : close_idle_connection(server);
}

static void on_acceptable(uv_poll_t *listener, int status, int events);

static void resume_accepting(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    uv_poll_start(&server->listener, UV_READABLE, on_acceptable);
}

static bool accept_one(struct http_server *server)
{
    char peer[INET6_ADDRSTRLEN];
    int fd = listener_accept(server->listener_fd, peer);
    if (fd < 0 && errno != EAGAIN) {
        /* Out of descriptors or memory, the listener stays readable and the loop would spin. */
        uv_poll_stop(&server->listener);
        uv_timer_start(&server->accept_pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
    }
    if (fd < 0)
        return false;
    if (!make_room(server)) {
        if (!server->identity)
            reply_refuse_directly(fd, crowded);
        close(fd);
    } else if (server->identity) {
        tunnel_open(server, fd, peer);
    } else {
        connection_open(server, fd, peer, uv_now(server->loop));
    }
    return true;
}

static void on_acceptable(uv_poll_t *listener, int status, int events)
{
    (void)status, (void)events;
    for (int i = 0; i < ACCEPTS_PER_WAKE && accept_one(listener->data); i++)
        continue;
}

/* Raises the soft limit as far as needed and allowed; returns how many clients may hold. */
static size_t reserve_descriptors(const struct http_server *server, size_t max_sockets)
{
    rlim_t wanted =
        (rlim_t)count_descriptors(server, max_sockets, MAX_CONNECTIONS) + OTHER_DESCRIPTORS;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {MIN(wanted, limit.rlim_max), limit.rlim_max};
    if (limit.rlim_cur < raised.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    size_t total = (size_t)MIN(wanted, limit.rlim_cur);
    size_t for_clients = total - MIN(OTHER_DESCRIPTORS, total / 2);
    size_t spare = for_clients - MIN(count_descriptors(server, 0, MIN_CONNECTIONS), for_clients);
    size_t for_sockets = spare / count_descriptors(server, 1, 0);
    if (for_sockets < max_sockets)
        log_warning("the limit of %zu open files admits %zu viewers, not %zu; raise it with "
                    "ulimit -n or LimitNOFILE",
                    total, for_sockets, max_sockets);
    return for_clients;
}

/* Version 4.1 closes its eventfd twice as it ends, and the second time hits whatever another thread
 * has opened in between. A new descriptor takes the lowest free number, so lower ones are held from
 * before the eventfd is made until just before it is closed. */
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

static bool start_library(struct http_server *server, struct error *err)
{
    void *loops[] = {server->loop};
    struct lws_context_creation_info info = {
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   LWS_SERVER_OPTION_UV_NO_SIGSEGV_SIGFPE_SPIN,
        .foreign_loops = loops,
        .pcontext = &server->context,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = protocols,
        .gid = -1,
        .uid = -1,
        .fd_limit_per_thread = (unsigned)server->max_descriptors + MIN_CONNECTIONS,
        /* It adds a few bytes of its own to each header. */
        .max_http_header_data = HEAD_MAX_BYTES + 16 * HEAD_MAX_FIELDS,
        .timeout_secs = LIBRARY_TIMEOUT_S,
        .retry_and_idle_policy = &ping_policy,
    };
    /* Any client could fill the log with its complaints. */
    lws_set_log_level(0, NULL);
    hold_spare_descriptors(server);
    server->context = lws_create_context(&info);
    if (!server->context)
        return error_set(err, ERROR_SYSTEM,
                         "libwebsockets cannot run on libuv: install libwebsockets-evlib-uv");
    server->vhost = lws_create_vhost(server->context, &info);
    if (server->vhost)
        return true;
    stop_library(server);
    uv_run(server->loop, UV_RUN_NOWAIT);
    return error_set(err, ERROR_SYSTEM, "libwebsockets cannot start its server");
}

struct http_server *http_server_create(uv_loop_t *loop, const struct http_config *config,
                                       const struct http_handlers *handlers, struct error *err)
{
    struct http_server *server = g_new0(struct http_server, 1);
    server->loop = loop;
    server->handlers = *handlers;
    server->max_message_bytes = config->max_message_bytes;
    server->max_body_bytes = config->max_body_bytes;
    server->listener_fd = -1;
    if (config->tls_certificate)
        server->identity = tls_identity_load(config->tls_certificate, config->tls_key, err);
    if (server->identity || !config->tls_certificate)
        server->listener_fd = listener_open(config->listen, server->address, err);
    if (server->listener_fd >= 0)
        server->max_descriptors = reserve_descriptors(server, config->max_sockets);
    if (server->listener_fd < 0 || !start_library(server, err)) {
        http_server_destroy(server);
        return NULL;
    }
    uv_poll_init(loop, &server->listener, server->listener_fd);
    uv_timer_init(loop, &server->accept_pause);
    uv_idle_init(loop, &server->handshake_turns);
    server->listener.data = server->accept_pause.data = server->handshake_turns.data = server;
    resume_accepting(&server->accept_pause);
    return server;
}

const char *http_server_address(const struct http_server *server)
{
    return server->address;
}

const char *http_server_scheme(const struct http_server *server)
{
    return server->identity ? "https" : "http";
}

void http_server_renew_identity(struct http_server *server, struct tls_identity *identity)
{
    tls_identity_free(server->identity);
    server->identity = identity;
}

void http_server_close(struct http_server *server)
{
    if (server->listener_fd < 0)
        return;
    uv_close((uv_handle_t *)&server->listener, NULL);
    uv_close((uv_handle_t *)&server->accept_pause, NULL);
    uv_close((uv_handle_t *)&server->handshake_turns, NULL);
    close(server->listener_fd);
    server->listener_fd = -1;
    while (server->connections.head) {
        struct connection *connection = server->connections.head->data;
        if (connection->phase == PHASE_WAITING)
            reply_refuse(connection, (struct refusal){503, "stopping", "the server is stopping"});
        connection_close(connection);
    }
    while (server->sockets.head) {
        struct websocket *socket = server->sockets.head->data;
        websocket_close(socket, LWS_CLOSE_STATUS_GOINGAWAY, "the server is stopping");
        socket_on_closed(socket);
    }
    while (server->tunnels.head)
        tunnel_flush_and_close(server->tunnels.head->data);
    stop_library(server);
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    /* On a loop that is not its own, the context needs a second call once its handles have gone. */
    stop_library(server);
    if (server->listener_fd >= 0)
        close(server->listener_fd);
    tls_identity_free(server->identity);
    g_free(server);
}

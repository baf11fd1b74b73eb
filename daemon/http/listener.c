#include "http/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    BACKLOG = 4096,
    ACCEPTS_PER_WAKE = 32,
    ACCEPT_PAUSE_MS = 100,
    KEEPALIVE_IDLE_S = 120,
    KEEPALIVE_INTERVAL_S = 10,
    MAX_UNSENT_BYTES = 16384,
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

/* An IPv4 peer of a dual-stack socket is written as plain IPv4. */
static void write_host(const union socket_address *address, char text[INET6_ADDRSTRLEN])
{
    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->v4.sin_addr, text, INET6_ADDRSTRLEN);
    else if (IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        inet_ntop(AF_INET, &address->v6.sin6_addr.s6_addr[12], text, INET6_ADDRSTRLEN);
    else
        inet_ntop(AF_INET6, &address->v6.sin6_addr, text, INET6_ADDRSTRLEN);
}

static void write_bound_address(int fd, char text[LISTENER_ADDRESS_BYTES])
{
    union socket_address address = {0};
    socklen_t size = sizeof address;
    char host[INET6_ADDRSTRLEN];
    getsockname(fd, &address.any, &size);
    write_host(&address, host);
    if (address.any.sa_family == AF_INET)
        snprintf(text, LISTENER_ADDRESS_BYTES, "%s:%u", host, ntohs(address.v4.sin_port));
    else
        snprintf(text, LISTENER_ADDRESS_BYTES, "[%s]:%u", host, ntohs(address.v6.sin6_port));
}

static int listen_on(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->ai_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* Takes the first address of the preferred family, unless the system lacks that family. */
static int listen_on_best(const struct addrinfo *addresses, int preferred_family)
{
    const struct addrinfo *best = addresses;
    while (best->ai_family != preferred_family && best->ai_next)
        best = best->ai_next;
    int fd = listen_on(best);
    return fd < 0 && errno == EAFNOSUPPORT ? listen_on(addresses) : fd;
}

static const char *describe_failure(int cause)
{
    switch (cause) {
    case EADDRNOTAVAIL:
        return "this machine has no such address";
    case EACCES:
        return "permission denied; ports below 1024 need privileges";
    default:
        return g_strerror(cause);
    }
}

bool tcp_listener_open(struct tcp_listener *listener, const char *setting, const char *listen_text,
                       struct error *err)
{
    const char *port = strrchr(listen_text, ':') + 1;
    g_autofree char *host = g_strndup(listen_text, (size_t)(port - 1 - listen_text));
    g_strstrip(g_strdelimit(host, "[]", ' '));
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    struct addrinfo *found;
    int status = getaddrinfo(*host ? host : NULL, port, &hints, &found);
    if (status != 0)
        return error_set(err, ERROR_INVALID, "cannot listen on %s: %s", listen_text,
                         gai_strerror(status));
    /* With no host, one IPv6 socket takes both families. */
    int fd = listen_on_best(found, *host ? AF_INET : AF_INET6);
    if (fd < 0 && errno == EADDRINUSE)
        error_set(err, ERROR_SYSTEM,
                  "cannot listen on %s: the port is already in use; stop the other program or "
                  "choose another with --%s",
                  listen_text, setting);
    else if (fd < 0)
        error_set(err, ERROR_SYSTEM, "cannot listen on %s: %s", listen_text,
                  describe_failure(errno));
    else
        write_bound_address(fd, listener->address);
    freeaddrinfo(found);
    listener->fd = fd;
    listener->is_open = fd >= 0;
    return listener->is_open;
}

static int accept_client(int listener_fd, char peer[INET6_ADDRSTRLEN])
{
    union socket_address address = {0};
    socklen_t size = sizeof address;
    int fd = accept4(listener_fd, &address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return -1;
    write_host(&address, peer);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    /* Nothing else would notice a client that vanishes while it waits hours for a reply. */
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    return fd;
}

static void resume_accepting(uv_timer_t *pause);

static void on_acceptable(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct tcp_listener *listener = poll->data;
    for (int i = 0; i < ACCEPTS_PER_WAKE; i++) {
        char peer[INET6_ADDRSTRLEN];
        int fd = accept_client(listener->fd, peer);
        if (fd < 0 && errno != EAGAIN) {
            /* Out of descriptors or memory, the socket stays readable and the loop would spin. */
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
        }
        if (fd < 0 || !listener->on_accept(listener->context, fd, peer))
            return;
    }
}

static void resume_accepting(uv_timer_t *pause)
{
    uv_poll_start(&((struct tcp_listener *)pause->data)->poll, UV_READABLE, on_acceptable);
}

void tcp_listener_start(struct tcp_listener *listener, uv_loop_t *loop)
{
    uv_poll_init(loop, &listener->poll, listener->fd);
    uv_timer_init(loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    resume_accepting(&listener->pause);
}

void tcp_listener_close(struct tcp_listener *listener)
{
    if (!listener->is_open)
        return;
    if (listener->poll.data) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        uv_close((uv_handle_t *)&listener->pause, NULL);
    }
    close(listener->fd);
    listener->is_open = false;
}

void socket_limit_unsent(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES);
}

/* The listening socket. libwebsockets does not get to open it, since some versions listen on more
 * addresses than they are told. */
#pragma once

#include <netinet/in.h>
#include <uv.h>

#include "base/error.h"

enum {
    LISTENER_ADDRESS_BYTES = INET6_ADDRSTRLEN + sizeof "[]:65535"
};

/* Lives in its owner, who fills in the first two fields. Loop thread. */
struct tcp_listener {
    /* Takes a non-blocking descriptor. Returns whether it wants another in this round of the loop.
     */
    bool (*on_accept)(void *context, int fd, const char *peer);
    void *context;
    char address[LISTENER_ADDRESS_BYTES]; /* with the real port */
    bool is_open;
    int fd;
    uv_poll_t poll;
    uv_timer_t pause;
};

/* `listen_text` is the checked value of `setting`, which errors name. */
bool tcp_listener_open(struct tcp_listener *listener, const char *setting, const char *listen_text,
                       struct error *err);
void tcp_listener_start(struct tcp_listener *listener, uv_loop_t *loop);
/* Accepts one that is not open. One that has started must last until the loop has drained. */
void tcp_listener_close(struct tcp_listener *listener);

/* For live data: bounds the stale bytes that the kernel holds for a stalled client. */
void socket_limit_unsent(int fd);

/* The listening socket. libwebsockets does not get to open it, since some versions listen on more
 * addresses than they are told. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

enum {
    LISTENER_ADDRESS_BYTES = INET6_ADDRSTRLEN + sizeof "[]:65535"
};

/* Returns a non-blocking descriptor and writes its address with the real port, or returns -1.
 * `listen_text` is the checked value of `setting`, which errors name. */
int listener_open_for(const char *setting, const char *listen_text,
                      char address[LISTENER_ADDRESS_BYTES], struct error *err);
/* Returns a non-blocking descriptor and writes the peer's address, or returns -1 with errno set. */
int listener_accept(int listener_fd, char peer[INET6_ADDRSTRLEN]);
/* For live data: bounds the stale bytes that the kernel holds for a stalled client. */
void socket_limit_unsent(int fd);

/* One receiver's rtl_tcp port: whom it admits, and its clients. The feature's part in a receiver.
 * Loop thread. */
#pragma once

#include "features/rtl_tcp/client.h"
#include "features/rtl_tcp/remote_tuning.h"
#include "http/listener.h"

enum {
    SHARE_MAX_CLIENTS = 16
};

struct share_server {
    struct dispatcher *dispatcher;
    struct share_log log;
    struct remote_tuning *remote_tuning;

    int listener_fd;
    char address[LISTENER_ADDRESS_BYTES];
    uv_poll_t listener;
    uv_timer_t accept_pause;

    struct client_host host;
    GPtrArray *clients; /* NULL if the receiver is not shared */
    uint64_t clients_refused, clients_dropped, bytes_sent;
};

/* As in struct feature_part. */
bool share_server_open(void *state, struct app *app, struct dispatcher *dispatcher,
                       struct error *err);
void share_server_close(void *state);
void share_server_destroy(void *state);

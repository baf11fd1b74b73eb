/* One connection to a server. It reads the ring at its own pace, so the ring is its only queue.
 * Loop thread. */
#pragma once

#include <uv.h>

#include "features/rtl_tcp/protocol.h"
#include "receiver/ring.h"

#define CLIENT_MAX_BEHIND_S 5.0

enum {
    CLIENT_MAX_COMMANDS_PER_S = 2000
};

enum client_end {
    CLIENT_LEFT,
    CLIENT_HAD_ALL, /* the input has ended */
    CLIENT_TOO_SLOW,
    CLIENT_FLOODS,
    CLIENT_IS_BROWSER,
};

struct client;

struct client_host {
    uv_loop_t *loop;
    struct ring *ring;
    uint64_t *bytes_sent;
    void (*on_command)(void *context, struct tuning_command command);
    /* Must close the client. */
    void (*on_end)(void *context, struct client *client, enum client_end end);
    void *context;
};

/* Takes the non-blocking descriptor and borrows the host. Begins with the next sample to arrive. */
struct client *client_open(const struct client_host *host, int fd, const char *peer,
                           const char *source_name);
/* Its memory is freed once the loop has let go. */
void client_close(struct client *client);

const char *client_peer(const struct client *client);

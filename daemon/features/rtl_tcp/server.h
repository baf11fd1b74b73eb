/* One receiver's rtl_tcp port, its clients and their commands. The feature's part in a receiver.
 * Loop thread. */
#pragma once

#include "app/route.h"
#include "features/rtl_tcp/wish.h"
#include "http/listener.h"
#include "http/rate_limit.h"

enum {
    SHARE_MAX_CLIENTS = 16
};

struct share_settings {
    const char *share; /* where to listen; NULL for nowhere */
    struct string_list share_allowed;
    bool share_tuning;
};

extern const struct setting_group share_setting_group;

struct share_server {
    struct app *app;
    struct dispatcher *dispatcher;
    GPtrArray *clients; /* NULL if the receiver is not shared */
    struct rate_limit log_rate;
    uint64_t clients_refused, clients_dropped, bytes_sent;
    uint64_t commands, commands_ignored, changes, changes_refused;

    struct tcp_listener listener;
    uv_work_t building;

    uv_timer_t tuning_timer;
    double values[COMMAND_NOTHING];
    /* Sets of command keys, as bits. A change is all or nothing, so the keys of a refused one are
     * tried again one by one. */
    unsigned waiting, underway, retrying;
};

/* As in struct feature_part. */
bool share_server_open(void *state, struct app *app, struct dispatcher *dispatcher,
                       struct error *err);
void share_server_close(void *state);

const struct share_settings *share_settings_of(const struct receiver_settings *receiver);
/* Logs within a rate, since strangers can cause the lines. */
void share_log(struct share_server *server, void (*write)(const char *format, ...),
               const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A client reads the ring at its own pace, from the next sample to arrive, so the ring is its only
 * queue. It takes the non-blocking descriptor, and is in `clients` until it closes. */
struct client;
void client_open(struct share_server *server, int fd, const char *peer);
void client_close(struct client *client);
const char *client_peer(const struct client *client);
/* What it gets at the present tuning. */
struct service client_service(const struct client *client);

/* Turns a command into a change of settings, where that is allowed. Commands that come faster than
 * the changes are merged, and the latest counts. */
void remote_tuning_take(struct share_server *server, struct tuning_command command);
/* Why a command would not be obeyed now, or NULL. */
const char *remote_tuning_obstacle(const struct share_server *server);

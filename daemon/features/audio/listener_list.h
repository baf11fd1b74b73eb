/* The listeners of one receiver: brings each its sound. The feature's part in a receiver.
 * Loop thread. */
#pragma once

#include "app/route.h"
#include "features/audio/audio_worker.h"
#include "http/limiter.h"

struct audio_settings {
    uint32_t max_listeners, max_listeners_per_address;
};

extern const struct setting_group audio_setting_group;

struct listener_list {
    struct app *app;
    struct limiter *limiter; /* the daemon's; a claim's amount is 1 in broadcast FM, and else 0 */
    struct dispatcher *dispatcher;
    struct audio_worker *worker;
    uv_async_t wakeup;
    GQueue listeners;        /* that have started and not ended */
    uint64_t blocks_dropped; /* because a client was slow */
};

struct listener;

/* How sound reaches a listener. */
struct audio_transport {
    /* Returns false if the client is too far behind to take it. */
    bool (*deliver)(struct listener *listener, const struct audio_block *block);
    /* No more sound will come. May call listener_leave. */
    void (*end)(struct listener *listener, const struct error *why);
    /* Once a second, and when the receiver changes. May be NULL. */
    void (*refresh)(struct listener *listener);
};

/* Lives in its owner, who fills in the first two fields. */
struct listener {
    const struct audio_transport *transport;
    struct tuning tuning;
    struct listener_list *list;
    struct auth_client client;
    bool is_owner, is_opus;
    struct claim *claim;
    struct audio_queue *queue; /* NULL before its start and after its end */
    GList link;
};

/* An endless WAV or Opus reply, for players; and plain samples with live retuning, for the page. */
route_handler route_audio;
extern const struct socket_route audio_socket;

unsigned listeners_max(const struct settings *settings);

/* These five are as in struct feature_part. */
bool listener_list_open(void *state, struct app *app, struct dispatcher *dispatcher,
                        struct error *err);
void listener_list_close(void *state);
void listener_list_destroy(void *state);
void listener_list_on_change(void *state, unsigned changes);

/* `format` becomes an index into `formats`, and may be NULL with them. `times_s` may be NULL, or
 * else takes `from` and `to`. */
bool listener_read_query(const struct http_request *request, struct tuning *tuning,
                         const char *const *formats, int *format, double *times_s,
                         struct error *err);
/* Reads the request's tuning, and checks that the receiver has sound and the limits leave room. */
bool listener_check(const struct request_context *ctx, struct tuning *tuning,
                    const char *const *formats, int *format, struct error *err);
/* Whether this client can be served in that mode, beside those who listen now. */
bool listener_check_load(const struct request_context *ctx, enum mode mode, bool is_opus,
                         struct error *err);
/* After both checks: holds a place until listener_leave. */
void listener_join(struct listener *listener, const struct request_context *ctx);
/* Takes the encoder, which may be NULL. */
bool listener_start(struct listener *listener, OggOpusEnc *opus, struct error *err);
/* Fails if there is no room for the new mode. */
bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err);
void listener_leave(struct listener *listener);

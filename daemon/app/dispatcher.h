/* The loop's side of one receiver: hands its frames and changes to subscribers, and keeps each FFT
 * stream running while it has any. Loop thread. */
#pragma once

#include <glib.h>
#include <uv.h>

#include "receiver/receiver.h"

enum dispatcher_change {
    CHANGE_SETTINGS = 1, /* the config, or what the source can do */
    CHANGE_STATUS = 2,   /* state, error or lost samples */
    CHANGE_TICK = 4,     /* once a second */
    CHANGE_SILENCE = 8,  /* frames have stopped; comes before the status that says so */
    CHANGE_SWEEP = 16,   /* a sweep has moved on, begun or ended */
    CHANGE_LEVELS = 32,  /* the gain in use, its verdict, or by much the headroom */
};

/* Lives in its owner, who fills in the first three fields. A callback may add and remove any
 * subscribers. */
struct subscriber {
    void (*on_frame)(void *context, struct frame *frame); /* borrowed; may be NULL */
    void (*on_change)(void *context, unsigned changes);   /* may be NULL */
    void *context;
    struct dispatcher *dispatcher; /* NULL while not subscribed */
    enum fft_stream fft_stream;
    GList link;
};

struct dispatcher;

/* Creates the receiver but does not start it. Borrows the settings. The caller owns the result. */
struct dispatcher *dispatcher_create(uv_loop_t *loop, const struct receiver_settings *settings,
                                     const char *state_dir, struct error *err);
bool dispatcher_start(struct dispatcher *dispatcher, const struct opencl_context *opencl,
                      struct error *err);
/* After receiver_stop. Destroy once the loop has drained. */
void dispatcher_close(struct dispatcher *dispatcher);
void dispatcher_destroy(struct dispatcher *dispatcher);

/* These two never change, and any thread may use them. The folder is where features keep the
 * receiver's data, and may not exist yet. */
const char *dispatcher_id(const struct dispatcher *dispatcher);
const char *dispatcher_folder(const struct dispatcher *dispatcher);
/* A quota in bytes. An archive has none: it does not grow, and its own quota may have left the
 * config file with it. */
double dispatcher_quota_bytes(const struct dispatcher *dispatcher, double quota_mb);
/* As configured; valid until the next CHANGE_SETTINGS. */
const struct receiver_settings *dispatcher_settings(const struct dispatcher *dispatcher);
struct receiver *dispatcher_receiver(const struct dispatcher *dispatcher);
const struct spectrum_params *dispatcher_params(const struct dispatcher *dispatcher);
/* As of the last change. */
const struct receiver_status *dispatcher_status(const struct dispatcher *dispatcher);
/* The stream's newest frame if it shows the present settings and signal, or is the last of the
 * input; else NULL. Borrowed. */
struct frame *dispatcher_latest(const struct dispatcher *dispatcher, enum fft_stream fft_stream);

void dispatcher_subscribe(struct dispatcher *dispatcher, enum fft_stream fft_stream,
                          struct subscriber *subscriber);
/* Does nothing to a subscriber that is not subscribed. */
void dispatcher_unsubscribe(struct subscriber *subscriber);

/* For a remote receiver: passes on its state and then, unless it is NULL, a frame of that state's
 * layout, whose only reference it takes. Not from a subscriber's callback. */
void dispatcher_feed(struct dispatcher *dispatcher, const struct remote_state *state,
                     struct frame *frame);
/* Fails for a remote receiver, saying where `what` is to be had. */
bool dispatcher_refuse_remote(const struct dispatcher *dispatcher, const char *what,
                              struct error *err);

/* Keeps a running stream for a moment longer, for a client that polls it. */
void dispatcher_touch(struct dispatcher *dispatcher, enum fft_stream fft_stream);

/* After any change of the config: first gives every dispatcher its settings, which it borrows, then
 * has each tell its subscribers. */
void dispatcher_set_settings(struct dispatcher *dispatcher,
                             const struct receiver_settings *settings);
void dispatcher_announce_settings(struct dispatcher *dispatcher);

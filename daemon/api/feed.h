/* The loop's side of one receiver: hands its frames and news to listeners, and keeps each lane
 * running while it has any. Loop thread. */
#pragma once

#include <glib.h>
#include <uv.h>

#include "receiver/receiver.h"

enum feed_news {
    FEED_SETTINGS = 1, /* the config, or what the source can do */
    FEED_STATUS = 2,   /* state, error or lost samples */
    FEED_TICK = 4,     /* once a second */
};

/* Lives in its owner, who fills in the first three fields. A callback may add and remove any
 * listeners. */
struct feed_listener {
    void (*on_frame)(void *context, struct frame *frame); /* borrowed; may be NULL */
    void (*on_news)(void *context, unsigned news);        /* may be NULL */
    void *context;
    struct feed *feed; /* NULL while not listening */
    enum lane lane;
    GList link;
};

struct feed;

/* Creates the receiver but does not start it. The caller owns the result. */
struct feed *feed_create(uv_loop_t *loop, const struct receiver_settings *settings,
                         struct error *err);
bool feed_start(struct feed *feed, const struct compute *compute, struct error *err);
/* Stops the receiver, which blocks, and closes the handles. Destroy once the loop has drained. */
void feed_close(struct feed *feed);
void feed_destroy(struct feed *feed);

struct receiver *feed_receiver(const struct feed *feed);
const struct recipe *feed_recipe(const struct feed *feed);
/* As of the last news. */
const struct receiver_status *feed_status(const struct feed *feed);
/* Whether samples flow, or are about to. */
bool feed_is_live(const struct feed *feed);
/* The lane's newest frame if it shows the present settings, else NULL. Borrowed. */
struct frame *feed_latest(const struct feed *feed, enum lane lane);

void feed_listen(struct feed *feed, enum lane lane, struct feed_listener *listener);
/* Does nothing to a listener that is not listening. */
void feed_unlisten(struct feed_listener *listener);

/* Keeps a running lane for a moment longer, for a client that polls it. */
void feed_touch(struct feed *feed, enum lane lane);

/* Tells the listeners that the config has changed. */
void feed_announce_settings(struct feed *feed);

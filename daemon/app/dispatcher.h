/* The loop's side of one receiver: hands its frames and news to listeners, and keeps each lane
 * running while it has any. Loop thread. */
#pragma once

#include <glib.h>
#include <uv.h>

#include "receiver/receiver.h"

enum hub_news {
    HUB_SETTINGS = 1, /* the config, or what the source can do */
    HUB_STATUS = 2,   /* state, error or lost samples */
    HUB_TICK = 4,     /* once a second */
    HUB_SILENCE = 8,  /* frames have stopped; comes before the status that says so */
    HUB_SWEEP = 16,   /* a sweep has moved on, begun or ended */
};

/* Lives in its owner, who fills in the first three fields. A callback may add and remove any
 * listeners. */
struct hub_listener {
    void (*on_frame)(void *context, struct frame *frame); /* borrowed; may be NULL */
    void (*on_news)(void *context, unsigned news);        /* may be NULL */
    void *context;
    struct hub *hub; /* NULL while not listening */
    enum lane lane;
    GList link;
};

struct hub;

/* Creates the receiver but does not start it. The caller owns the result. */
struct hub *hub_create(uv_loop_t *loop, const struct receiver_settings *settings,
                       struct error *err);
bool hub_start(struct hub *hub, const struct compute *compute, struct error *err);
/* Stops the receiver, which blocks. Any thread, while the loop stands still. */
void hub_stop(struct hub *hub);
/* After hub_stop. Destroy once the loop has drained. */
void hub_close(struct hub *hub);
void hub_destroy(struct hub *hub);

struct receiver *hub_receiver(const struct hub *hub);
const struct recipe *hub_recipe(const struct hub *hub);
/* As of the last news. */
const struct receiver_status *hub_status(const struct hub *hub);
/* During on_frame: whether that lane's next frame is already waiting. */
bool hub_is_behind(const struct hub *hub);
/* The lane's newest frame if it shows the present settings and signal, or is the last of the input;
 * else NULL. Borrowed. */
struct frame *hub_latest(const struct hub *hub, enum lane lane);

void hub_listen(struct hub *hub, enum lane lane, struct hub_listener *listener);
/* Does nothing to a listener that is not listening. */
void hub_unlisten(struct hub_listener *listener);

/* Keeps a running lane for a moment longer, for a client that polls it. */
void hub_touch(struct hub *hub, enum lane lane);

/* Tells the listeners that the config has changed. */
void hub_announce_settings(struct hub *hub);

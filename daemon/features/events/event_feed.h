/* Sends events to the viewers of the stream: at once if they are few, else in batches. Guests get
 * them without their private fields. Loop thread, unless said otherwise. */
#pragma once

#include "base/queue.h"
#include "features/stream/viewer_list.h"

/* Lives in its owner, who fills in the first four fields. */
struct event_feed {
    struct viewer_list *viewers;
    /* An array of those under way, which the feed takes. */
    cJSON *(*list_ongoing)(void *context);
    void *context;
    unsigned guest_view; /* of enum event_view; may change */

    struct queue *unsent; /* of cJSON */
    uv_async_t wake;
    uv_timer_t pause;
    atomic_bool has_ongoing_changed; /* since the viewers were told */
    uint64_t missed;                 /* by viewers that were behind */
};

void event_feed_open(struct event_feed *feed, uv_loop_t *loop);
void event_feed_close(struct event_feed *feed);
/* Once the loop has drained. */
void event_feed_destroy(struct event_feed *feed);
/* How many events viewers have missed. */
uint64_t event_feed_missed(const struct event_feed *feed);

/* Any thread, until the close. */

/* Takes the event, as the owner sees it. */
void event_feed_add(struct event_feed *feed, cJSON *event);
/* The list of those under way has changed. */
void event_feed_note_change(struct event_feed *feed);

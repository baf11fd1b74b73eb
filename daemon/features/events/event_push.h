/* Sends one receiver's events to its viewers: at once if they are few, else in batches. Loop
 * thread, but for event_push_post. */
#pragma once

#include "features/stream/viewer_list.h"

struct event_push;

/* Borrows the viewers. The caller owns the result. */
struct event_push *event_push_create(uv_loop_t *loop, struct viewer_list *viewers);
/* After the last post. Destroy once the loop has drained. */
void event_push_close(struct event_push *push);
void event_push_destroy(struct event_push *push);

/* Takes the event's JSON. Any thread. */
void event_push_post(struct event_push *push, cJSON *event);
/* How often a viewer went without an event, being behind or in a flood. */
uint64_t event_push_missed(const struct event_push *push);

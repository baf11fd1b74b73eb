/* One client of the stream: reads its messages, and keeps it seated in the right broadcasts.
 * Loop thread. */
#pragma once

#include "features/stream/broadcast.h"

struct viewer;

/* Starts on the default view. Borrows its arguments; the caller owns the result. */
struct viewer *viewer_create(struct websocket *socket, struct dispatcher *dispatcher,
                             struct broadcasts *broadcasts, unsigned max_messages_per_s);
void viewer_destroy(struct viewer *viewer);
/* Once it has been greeted: spares it the wait for a slow sweep. */
void viewer_catch_up(struct viewer *viewer);

void viewer_receive(struct viewer *viewer, const char *bytes, size_t size, bool is_text);
/* After a change of settings: finds the view's lane again, or returns to the whole span. */
void viewer_follow_settings(struct viewer *viewer);

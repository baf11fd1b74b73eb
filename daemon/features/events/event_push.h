/* Sends one receiver's events to its viewers: at once if they are few, else in batches. Loop
 * thread, but for bulletin_post. */
#pragma once

#include "features/stream/viewer_list.h"

struct bulletin;

/* Borrows the audience and the hub. The caller owns the result. */
struct bulletin *bulletin_create(uv_loop_t *loop, struct audience *audience, const struct hub *hub);
/* After the last post. Destroy once the loop has drained. */
void bulletin_close(struct bulletin *bulletin);
void bulletin_destroy(struct bulletin *bulletin);

/* Takes the event's JSON. Any thread. */
void bulletin_post(struct bulletin *bulletin, cJSON *event);
/* How often a viewer went without an event, being behind or in a flood. */
uint64_t bulletin_missed(const struct bulletin *bulletin);

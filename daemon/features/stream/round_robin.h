/* Serves the guests of one receiver in rounds, a few milliseconds at a time, so that the loop stays
 * free for the owner. A round first runs the tasks that wait, then gives each subscriber what has
 * come since the last one. Frames are merged meanwhile, so a crowd that is more than the loop can
 * serve gets fewer and longer frames, all at one rate, and misses no burst. Loop thread. */
#pragma once

#include "app/dispatcher.h"

/* Lives in its owner, who fills in the first two fields. */
struct round_task {
    void (*run)(void *context);
    void *context;
    GList link; /* its data is set while it waits */
};

struct round_robin;

/* While `is_crowded` says no, each frame is served at once. The caller owns the result. */
struct round_robin *round_robin_create(uv_loop_t *loop, struct dispatcher *dispatcher,
                                       bool (*is_crowded)(const void *context),
                                       const void *context);
/* Once it has no subscribers. Frees it when the loop has let go. */
void round_robin_close(struct round_robin *rounds);

/* As the dispatcher's functions, for streams of traces. */
void round_robin_subscribe(struct round_robin *rounds, enum fft_stream stream,
                           struct subscriber *subscriber);
void round_robin_unsubscribe(struct round_robin *rounds, struct subscriber *subscriber);

/* Runs the task now or, in a crowd, at the start of the next round. One that waits keeps its place.
 */
void round_robin_run(struct round_robin *rounds, struct round_task *task);
/* Accepts a task that does not wait. */
void round_robin_cancel(struct round_robin *rounds, struct round_task *task);

/* Frames that were lost because too many waited that could not be merged. */
uint64_t round_robin_dropped(const struct round_robin *rounds);

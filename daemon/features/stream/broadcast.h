/* Viewers who ask for the same thing share one broadcast, whose frames are merged and encoded once.
 * Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "features/stream/round_robin.h"
#include "features/stream/view.h"
#include "http/websocket.h"

/* All the broadcasts of one receiver. */
struct broadcasts;

/* A viewer's place in a broadcast. It lives in the viewer, who zeroes it and sets the first two
 * fields. */
struct subscription {
    struct websocket *socket;
    bool is_owner; /* has broadcasts of its own, which no guest delays */
    struct broadcast *broadcast;
    GList link;
    struct round_task density_task;
    uint64_t generation; /* of the last frame sent */
    unsigned missed_flags;
};

/* Borrows the dispatcher. `work` is a total that all receivers share, since they share the loop.
 * The caller owns the result. */
struct broadcasts *broadcasts_create(uv_loop_t *loop, struct dispatcher *dispatcher, double *work);
/* Close it once every subscription has ended, and destroy it once the loop has drained. */
void broadcasts_close(struct broadcasts *all);
void broadcasts_destroy(struct broadcasts *all);
/* Frames that viewers missed by being slow. */
uint64_t broadcasts_skipped(const struct broadcasts *all);

/* What serves the guests. */
struct round_robin *broadcasts_rounds(const struct broadcasts *all);

/* Fails with ERROR_LIMIT if moving the subscription there would take more work than the loop can
 * spare. */
bool broadcasts_can_subscribe(const struct broadcasts *all, const struct subscription *subscription,
                              enum fft_stream fft_stream, const struct view *view,
                              struct error *err);
/* Moves the subscription to that view, whether or not there is room. FFT_STREAM_PERSISTENCE gives
 * density frames.
 */
void broadcasts_subscribe(struct broadcasts *all, struct subscription *subscription,
                          enum fft_stream fft_stream, const struct view *view);
/* Sends a subscriber of the main stream the last sweep, if the next may be long in coming. */
void broadcasts_send_last_sweep(struct subscription *subscription);
/* Does nothing to a subscription that is in no broadcast. */
void broadcasts_unsubscribe(struct subscription *subscription);

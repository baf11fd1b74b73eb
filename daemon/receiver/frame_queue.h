/* Frames on their way from the analysers' threads to the receiver's owner. A full outbox holds the
 * analysers back, so the ring is the one place where anything can be dropped. */
#pragma once

#include "base/frame.h"
#include "receiver/spectrum_params.h"

enum {
    FRAME_QUEUE_FRAMES = 16
};

struct frame_queue;

/* `wake` is called from any thread when there is something to look at. The caller owns the result.
 */
struct frame_queue *frame_queue_create(void (*wake)(void *context), void *context);
/* Accepts NULL. */
void frame_queue_destroy(struct frame_queue *frame_queue);

/* Takes the reference. Waits for room. */
void frame_queue_put(struct frame_queue *frame_queue, enum fft_stream fft_stream,
                     struct frame *frame);
/* Wakes the owner with no frame, for a change of status. */
void frame_queue_wake(struct frame_queue *frame_queue);
/* The oldest frame, whose reference passes to the caller, or NULL. Never waits. */
struct frame *frame_queue_take(struct frame_queue *frame_queue, enum fft_stream *fft_stream);
/* Whether a frame of that lane is waiting. */
bool frame_queue_holds(struct frame_queue *frame_queue, enum fft_stream fft_stream);
/* From now on, frames that are put are let go without waiting, and nobody is woken. */
void frame_queue_close(struct frame_queue *frame_queue);

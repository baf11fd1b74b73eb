/* Frames on their way from the analysers' threads to the receiver's owner. A full outbox holds the
 * analysers back, so the ring is the one place where anything can be dropped. */
#pragma once

#include "base/frame.h"
#include "receiver/spectrum_params.h"

enum {
    OUTBOX_FRAMES = 16
};

struct outbox;

/* `wake` is called from any thread when there is something to look at. The caller owns the result.
 */
struct outbox *outbox_create(void (*wake)(void *context), void *context);
/* Accepts NULL. */
void outbox_destroy(struct outbox *outbox);

/* Takes the reference. Waits for room. */
void outbox_put(struct outbox *outbox, enum lane lane, struct frame *frame);
/* Wakes the owner with no frame, for a change of status. */
void outbox_wake(struct outbox *outbox);
/* The oldest frame, whose reference passes to the caller, or NULL. Never waits. */
struct frame *outbox_take(struct outbox *outbox, enum lane *lane);
/* Whether a frame of that lane is waiting. */
bool outbox_holds(struct outbox *outbox, enum lane lane);
/* From now on, frames that are put are let go without waiting, and nobody is woken. */
void outbox_close(struct outbox *outbox);

/* Turns a receiver's frames into one view's: selects and merges bins, and merges frames down to the
 * view's rate without skipping any (mean of means, maximum of peaks). One thread for each
 * instance. */
#pragma once

#include "base/frame.h"
#include "features/stream/view.h"

/* Borrowed for the call. A trace that the view leaves out is NULL. */
typedef void merger_callback(void *context, const struct frame_info *info, const float *mean,
                             const float *peak);

struct merger;

/* Copies the view. The caller owns the result. */
struct merger *merger_create(const struct view *view, merger_callback *on_frame, void *context);
/* Accepts NULL. */
void merger_destroy(struct merger *merger);

/* Frames on either side of a gap or a change of settings are never merged. With `hold`, the frame
 * is merged with the next even if it is due. */
void merger_add(struct merger *merger, const struct frame *frame);
/* Delivers what is held, for when no more is coming. */
void merger_flush(struct merger *merger);

/* Whether nothing lies between the two frames: no gap, and no change of settings. */
bool merger_can_join(const struct frame_info *held, const struct frame_info *next);

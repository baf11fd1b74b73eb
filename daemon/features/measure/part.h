/* The result of an integration, or of one repeat of it. Immutable, and shared by reference between
 * any threads. */
#pragma once

#include <glib.h>

#include "base/frame.h"

struct part {
    uint32_t index;
    struct frame *frame;
    float frame_peak[]; /* the mean of the frames' peaks, which a peak trace is compared with */
};

/* Takes the frame. The caller fills in frame_peak, and owns one reference. */
static inline struct part *part_new(uint32_t index, struct frame *frame)
{
    struct part *part =
        g_atomic_rc_box_alloc0(sizeof *part + frame->info.bins.count * sizeof(float));
    part->index = index;
    part->frame = frame;
    return part;
}

static inline void part_clear(void *part)
{
    frame_unref(((struct part *)part)->frame);
}

/* Both accept NULL. */
static inline struct part *part_ref(struct part *part)
{
    return part ? g_atomic_rc_box_acquire(part) : NULL;
}

static inline void part_unref(struct part *part)
{
    if (part)
        g_atomic_rc_box_release_full(part, part_clear);
}

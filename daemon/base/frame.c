#include "base/frame.h"

#include <glib.h>

static struct frame *frame_new(const struct frame_info *info, size_t bytes_per_bin)
{
    struct frame *frame = g_malloc(sizeof *frame + info->bins.count * bytes_per_bin);
    *frame = (struct frame){.references = 1, .info = *info};
    return frame;
}

struct frame *frame_new_traces(const struct frame_info *info)
{
    struct frame *frame = frame_new(info, 2 * sizeof(float));
    frame->mean = (float *)(frame + 1);
    frame->peak = frame->mean + info->bins.count;
    return frame;
}

struct frame *frame_new_density(const struct frame_info *info)
{
    struct frame *frame = frame_new(info, DENSITY_LEVELS);
    frame->density = (uint8_t *)(frame + 1);
    return frame;
}

struct frame *frame_ref(struct frame *frame)
{
    atomic_fetch_add(&frame->references, 1);
    return frame;
}

void frame_unref(struct frame *frame)
{
    if (frame && atomic_fetch_sub(&frame->references, 1) == 1)
        g_free(frame);
}

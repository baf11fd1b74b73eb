#include "base/frame.h"

#include <glib.h>

#include "base/vectorized.h"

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

void frame_info_extend(struct frame_info *info, const struct frame_info *next)
{
    info->ffts += next->ffts;
    info->duration_s += next->duration_s;
    info->flags |= next->flags;
    info->calibration_db = next->calibration_db;
    holes_add_all(&info->holes, &next->holes);
}

VECTORIZED struct frame *frame_merge(struct frame *first, const struct frame *second)
{
    struct frame *merged = first->references == 1 ? first : frame_new_traces(&first->info);
    struct frame_info *info = &merged->info;
    g_assert(second->info.generation == info->generation &&
             second->info.bins.count == info->bins.count);
    frame_info_extend(info, &second->info);
    float weight = (float)second->info.ffts / (float)info->ffts;
    size_t count = info->bins.count;
    for (size_t i = 0; i < count; i++)
        merged->mean[i] = first->mean[i] + weight * (second->mean[i] - first->mean[i]);
    for (size_t i = 0; i < count; i++)
        merged->peak[i] = MAX(first->peak[i], second->peak[i]);
    holes_fill(&info->holes, &info->bins, merged->mean, 0);
    holes_fill(&info->holes, &info->bins, merged->peak, 0);
    if (merged != first)
        frame_unref(first);
    return merged;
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

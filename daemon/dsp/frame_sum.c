#include "dsp/frame_sum.h"

#include <glib.h>

void frame_sum_add(struct frame_sum *sum, const struct frame *frame)
{
    struct frame_info *info = &sum->info;
    uint32_t count = frame->info.bins.count;
    if (sum->sum) {
        g_assert(frame->info.generation == info->generation && count == info->bins.count);
        info->ffts += frame->info.ffts;
        info->duration_s += frame->info.duration_s;
        info->flags |= frame->info.flags;
    } else {
        *info = frame->info;
        sum->sum = g_new0(double, count);
        sum->peak = g_new0(float, count);
    }

    double ffts = (double)frame->info.ffts;
    for (uint32_t i = 0; i < count; i++)
        sum->sum[i] += frame->mean[i] * ffts;
    for (uint32_t i = 0; i < count; i++)
        sum->peak[i] = MAX(sum->peak[i], frame->peak[i]);
}

struct frame *frame_sum_result(const struct frame_sum *sum)
{
    if (!sum->sum)
        return NULL;
    struct frame *frame = frame_new_traces(&sum->info);
    double scale = 1 / (double)sum->info.ffts;
    for (uint32_t i = 0; i < sum->info.bins.count; i++) {
        frame->mean[i] = (float)(sum->sum[i] * scale);
        frame->peak[i] = sum->peak[i];
    }
    return frame;
}

void frame_sum_clear(struct frame_sum *sum)
{
    g_free(sum->sum);
    g_free(sum->peak);
    *sum = (struct frame_sum){0};
}

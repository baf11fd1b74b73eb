#include "dsp/frame_sum.h"

#include <glib.h>

void frame_sum_add(struct frame_sum *sum, const struct frame *frame)
{
    struct frame_info *info = &sum->info;
    uint32_t count = frame->info.bins.count;
    if (sum->power.ffts > 0) {
        g_assert(frame->info.generation == info->generation && count == info->bins.count);
        frame_info_extend(info, &frame->info);
    } else {
        *info = frame->info;
        sum->power.bins = count;
    }
    power_sum_add(&sum->power, frame->info.ffts, frame->mean, (double)frame->info.ffts, frame->peak,
                  NULL);
}

struct frame *frame_sum_result(const struct frame_sum *sum)
{
    if (sum->power.ffts == 0)
        return NULL;
    struct frame *frame = frame_new_traces(&sum->info);
    power_sum_read(&sum->power, frame->mean, frame->peak, NULL);
    holes_fill(&sum->info.holes, &sum->info.bins, frame->mean, 0);
    holes_fill(&sum->info.holes, &sum->info.bins, frame->peak, 0);
    return frame;
}

void frame_sum_clear(struct frame_sum *sum)
{
    power_sum_clear(&sum->power);
    *sum = (struct frame_sum){0};
}

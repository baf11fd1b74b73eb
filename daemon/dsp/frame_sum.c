#include "dsp/frame_sum.h"

#include <glib.h>

void integration_add(struct integration *integration, const struct frame *frame)
{
    struct frame_info *info = &integration->info;
    uint32_t count = frame->info.bins.count;
    if (integration->sum) {
        g_assert(frame->info.generation == info->generation && count == info->bins.count);
        info->ffts += frame->info.ffts;
        info->duration_s += frame->info.duration_s;
        info->flags |= frame->info.flags;
    } else {
        *info = frame->info;
        integration->sum = g_new0(double, count);
        integration->peak = g_new0(float, count);
    }

    double ffts = (double)frame->info.ffts;
    for (uint32_t i = 0; i < count; i++)
        integration->sum[i] += frame->mean[i] * ffts;
    for (uint32_t i = 0; i < count; i++)
        integration->peak[i] = MAX(integration->peak[i], frame->peak[i]);
}

struct frame *integration_result(const struct integration *integration)
{
    if (!integration->sum)
        return NULL;
    struct frame *frame = frame_new_traces(&integration->info);
    double scale = 1 / (double)integration->info.ffts;
    for (uint32_t i = 0; i < integration->info.bins.count; i++) {
        frame->mean[i] = (float)(integration->sum[i] * scale);
        frame->peak[i] = integration->peak[i];
    }
    return frame;
}

void integration_clear(struct integration *integration)
{
    g_free(integration->sum);
    g_free(integration->peak);
    *integration = (struct integration){0};
}

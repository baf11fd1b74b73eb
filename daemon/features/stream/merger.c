#include "features/stream/merger.h"

#include <glib.h>
#include <math.h>

struct merger {
    struct view view;
    merger_callback *on_frame;
    void *context;

    struct frame_info held; /* with no FFTs while nothing is */
    double end_s;           /* UTC of the end of the last frame added */
    double due_s;           /* signal time until the next frame may go */
    uint32_t capacity;
    float *mean, *peak, *incoming;
};

struct merger *merger_create(const struct view *view, merger_callback *on_frame, void *context)
{
    struct merger *merger = g_new(struct merger, 1);
    *merger = (struct merger){
        .view = *view, .on_frame = on_frame, .context = context, .due_s = 1 / view->fps};
    return merger;
}

void merger_destroy(struct merger *merger)
{
    if (merger)
        g_free(merger->mean);
    g_free(merger);
}

void merger_flush(struct merger *merger)
{
    if (merger->held.ffts == 0)
        return;
    merger->on_frame(merger->context, &merger->held,
                     merger->view.traces & TRACE_MEAN ? merger->mean : NULL,
                     merger->view.traces & TRACE_PEAK ? merger->peak : NULL);
    merger->held.ffts = 0;
}

/* A sweep has fewer samples than its duration holds, since its retunes give none. */
bool merger_can_join(const struct frame_info *held, const struct frame_info *next)
{
    const double max_jitter_s = 0.1;
    uint64_t samples = (uint64_t)llround(held->duration_s * held->sample_rate_hz);
    return next->generation == held->generation &&
           next->first_sample <= held->first_sample + samples &&
           fabs(next->time_s - held->time_s - held->duration_s) < max_jitter_s;
}

static bool continues(const struct merger *merger, const struct frame_info *next)
{
    /* Over a long merge the radio's crystal drifts from UTC. */
    struct frame_info held = merger->held;
    held.time_s = merger->end_s - held.duration_s;
    return merger_can_join(&held, next);
}

static void begin(struct merger *merger, const struct frame *frame,
                  const struct bins_selection *selection)
{
    size_t count = selection->merged.count;
    if (count > merger->capacity) {
        merger->capacity = selection->merged.count;
        merger->mean = g_renew(float, merger->mean, 3 * count);
        merger->peak = merger->mean + count;
        merger->incoming = merger->peak + count;
    }
    merger->held = frame->info;
    merger->held.bins = selection->merged;
    if (merger->view.traces & TRACE_MEAN)
        bins_merge(selection, merger->view.merge, frame->mean, merger->mean);
    if (merger->view.traces & TRACE_PEAK)
        bins_merge(selection, MERGE_MAX, frame->peak, merger->peak);
}

static void extend(struct merger *merger, const struct frame *frame,
                   const struct bins_selection *selection)
{
    struct frame_info *held = &merger->held;
    frame_info_extend(held, &frame->info);

    if (merger->view.traces & TRACE_MEAN) {
        bins_merge(selection, merger->view.merge, frame->mean, merger->incoming);
        float weight = (float)frame->info.ffts / (float)held->ffts;
        for (uint32_t i = 0; i < held->bins.count; i++)
            merger->mean[i] += weight * (merger->incoming[i] - merger->mean[i]);
    }
    if (merger->view.traces & TRACE_PEAK) {
        bins_merge(selection, MERGE_MAX, frame->peak, merger->incoming);
        for (uint32_t i = 0; i < held->bins.count; i++)
            merger->peak[i] = MAX(merger->peak[i], merger->incoming[i]);
    }
}

void merger_add(struct merger *merger, const struct frame *frame)
{
    if (!continues(merger, &frame->info))
        merger_flush(merger);
    merger->end_s = frame->info.time_s + frame->info.duration_s;
    struct bins_selection selection =
        bins_select(&frame->info.bins, merger->view.range, merger->view.bins);
    if (selection.count == 0)
        return;
    if (merger->held.ffts == 0)
        begin(merger, frame, &selection);
    else
        extend(merger, frame, &selection);

    /* What one frame runs over counts towards the next, so that the average rate is the view's. */
    const double rounding_s = 1e-9;
    merger->due_s -= frame->info.duration_s;
    if (merger->due_s <= rounding_s) {
        merger->due_s = fmax(merger->due_s + 1 / merger->view.fps, 0);
        merger_flush(merger);
    }
}

#include "receiver/sweep/stitcher.h"

#include <glib.h>
#include <math.h>
#include <string.h>

struct stitcher {
    struct spectrum_params params;
    struct sweep_progress progress;
    struct frame *sweep; /* under way, or NULL while waiting for a first hop */
    uint32_t visits;     /* fewer than the hops done, where there are holes */
    struct frame *held;  /* whole sweeps that do not yet last a frame, or NULL */
    unsigned flags;      /* for the next frame */
};

struct stitcher *stitcher_create(const struct spectrum_params *params)
{
    struct stitcher *stitcher = g_new(struct stitcher, 1);
    *stitcher =
        (struct stitcher){.params = *params, .progress.generation = params->tuning.generation};
    return stitcher;
}

void stitcher_destroy(struct stitcher *stitcher)
{
    if (!stitcher)
        return;
    stitcher_break(stitcher);
    g_free(stitcher);
}

void stitcher_break(struct stitcher *stitcher)
{
    g_clear_pointer(&stitcher->sweep, frame_unref);
    g_clear_pointer(&stitcher->held, frame_unref);
    stitcher->progress.hops_done = 0;
}

static void begin_sweep(struct stitcher *stitcher, const struct frame_info *hop)
{
    bool follows_outage = hop->flags & FRAME_SAMPLES_LOST;
    if (stitcher->sweep || follows_outage)
        stitcher_break(stitcher);
    struct frame_info info = *hop;
    info.bins = stitcher->params.hops.bins;
    stitcher->sweep = frame_new_traces(&info);
    stitcher->visits = 0;
}

/* The hops from the last that was done up to `until` have not come. */
static void note_hole(struct stitcher *stitcher, uint32_t until)
{
    const struct hops *hops = &stitcher->params.hops;
    const struct bins *bins = &hops->bins;
    uint32_t from = stitcher->progress.hops_done;
    if (from < until)
        holes_add(&stitcher->sweep->info.holes,
                  (struct frequency_range){
                      bins->start_hz + (hops_first_bin(hops, from) - 0.5) * bins->bin_hz,
                      bins->start_hz + (hops_first_bin(hops, until) - 0.5) * bins->bin_hz});
}

static void clear_holes(struct frame *frame)
{
    holes_fill(&frame->info.holes, &frame->info.bins, frame->mean, 0);
    holes_fill(&frame->info.holes, &frame->info.bins, frame->peak, 0);
}

static void paste(struct stitcher *stitcher, uint32_t index, const float *mean, const float *peak)
{
    const struct hops *hops = &stitcher->params.hops;
    uint32_t first = hops_first_bin(hops, index);
    size_t bytes = (hops_first_bin(hops, index + 1) - first) * sizeof(float);
    uint32_t from = stitcher->params.analysis.fft_size / 2 - (hops_centre_bin(hops, index) - first);
    memcpy(stitcher->sweep->mean + first, mean + from, bytes);
    memcpy(stitcher->sweep->peak + first, peak + from, bytes);
}

/* From the first hop's start to the next sweep's, if the hops to come take as long as those done.
 */
static double revisit_s(const struct stitcher *stitcher, const struct frame_info *hop)
{
    const struct hops *hops = &stitcher->params.hops;
    if (stitcher->visits < 2)
        return stitcher->progress.hops_done == hops->count ? hop->duration_s : 0;
    double period_s = (hop->time_s - stitcher->sweep->info.time_s) / (stitcher->visits - 1);
    return fmax(period_s, (double)hops->samples / hop->sample_rate_hz) *
           (stitcher->visits + hops->count - stitcher->progress.hops_done);
}

static void merge(struct frame *held, const struct frame *sweep)
{
    held->info.ffts += sweep->info.ffts;
    held->info.duration_s += sweep->info.duration_s;
    float weight = (float)sweep->info.ffts / (float)held->info.ffts;
    for (uint32_t i = 0; i < held->info.bins.count; i++) {
        held->mean[i] += weight * (sweep->mean[i] - held->mean[i]);
        held->peak[i] = MAX(held->peak[i], sweep->peak[i]);
    }
    held->info.calibration_db = sweep->info.calibration_db;
    holes_add_all(&held->info.holes, &sweep->info.holes);
    clear_holes(held);
}

static struct frame *end_sweep(struct stitcher *stitcher)
{
    note_hole(stitcher, stitcher->params.hops.count);
    clear_holes(stitcher->sweep);
    stitcher->progress.holes = stitcher->sweep->info.holes;
    stitcher->progress.sweeps++;
    stitcher->progress.hops_done = 0;
    stitcher->sweep->info.duration_s = stitcher->progress.revisit_s;
    if (stitcher->held)
        merge(stitcher->held, stitcher->sweep);
    else
        stitcher->held = frame_ref(stitcher->sweep);
    g_clear_pointer(&stitcher->sweep, frame_unref);

    const double rounding = 1e-9;
    if (stitcher->held->info.duration_s * stitcher->params.fps < 1 - rounding)
        return NULL;
    stitcher->held->info.flags = stitcher->flags;
    stitcher->flags = 0;
    return g_steal_pointer(&stitcher->held);
}

struct frame *stitcher_add(struct stitcher *stitcher, const struct frame_info *hop,
                           enum hop_place place, const float *mean, const float *peak)
{
    const struct hops *hops = &stitcher->params.hops;
    uint32_t middle = hop->bins.count / 2;
    uint32_t index = hops_find(hops, hop->bins.start_hz + middle * hop->bins.bin_hz);
    /* A sweep that ends in a hole is known to be complete only when the next one starts. */
    struct frame *frame = NULL;
    if (place == HOP_STARTS_NEXT_SWEEP && stitcher->sweep) {
        stitcher->progress.revisit_s =
            fmax(hop->time_s - stitcher->sweep->info.time_s, stitcher->visits * hop->duration_s);
        frame = end_sweep(stitcher);
    }
    stitcher->flags |= hop->flags;
    if (hop->ffts < stitcher->params.ffts_per_hop)
        stitcher_break(stitcher);
    else if (place != HOP_WITHIN_SWEEP)
        begin_sweep(stitcher, hop);
    if (!stitcher->sweep)
        return frame;

    note_hole(stitcher, index);
    paste(stitcher, index, mean, peak);
    stitcher->visits++;
    stitcher->progress.hops_done = index + 1;
    bool is_last = index + 1 == hops->count;
    if (is_last || stitcher->progress.sweeps == 0)
        stitcher->progress.revisit_s = revisit_s(stitcher, hop);
    return is_last && !frame ? end_sweep(stitcher) : frame;
}

struct sweep_progress stitcher_progress(const struct stitcher *stitcher)
{
    return stitcher->progress;
}

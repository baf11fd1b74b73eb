#include "features/history/store/occupancy_meter.h"

#include <string.h>

#include "base/vectorized.h"
#include "features/history/store/noise_threshold.h"
#include "features/history/store/shares.h"

enum {
    PARTS = 5, /* the one that is judged, and two on either side */
    MIDDLE = PARTS / 2,
    IDLE_NODES = 128, /* most are idle, and are passed over so many at a time */
};

/* Shorter parts, as a high frame rate gives, are joined. */
static const double min_part_s = 0.0055;
/* One bin in 30000 passes the threshold. Such a lone part is then held to a higher one. */
static const double part_deviations = 4;
static const float lone_margin = 2.5F;
/* The FFT's window smears a strong burst into the part before it and the part after. */
static const float smear = 0.1F;
/* The very end of a weak burst stays under the threshold, and noise inflates the part that it is
 * compared with. Together they cost about this share of the threshold's power, and more in a part
 * of few FFTs. */
static const float unseen_end = 0.7F, unseen_end_of_one_fft = 0.2F;

struct part {
    float *excess; /* for each node */
    float duration_s, threshold, unseen;
};

struct occupancy_meter {
    uint64_t generation;
    struct bins_selection selection;
    float *memory; /* of all the arrays */
    float *merged, *scratch;

    float *joined; /* power times duration, for the next part */
    double joined_s, joined_ffts;
    struct part parts[PARTS]; /* oldest first */
    size_t seen;              /* parts since the last retune */

    float *busy_s; /* since the last frame */
    float judged_s;
    bool has_parts;
};

struct occupancy_meter *occupancy_meter_create(void)
{
    return g_new0(struct occupancy_meter, 1);
}

void occupancy_meter_destroy(struct occupancy_meter *meter)
{
    if (meter)
        g_free(meter->memory);
    g_free(meter);
}

/* Returns the frame's mean, in the bins that the history keeps. */
static const float *follow(struct occupancy_meter *meter, const struct frame *frame)
{
    if (!meter->memory || meter->generation != frame->info.generation ||
        meter->selection.count != frame->info.bins.count) {
        struct bins_selection selection = history_select_bins(&frame->info.bins);
        size_t bins = selection.merged.count;
        g_free(meter->memory);
        float *next = g_new0(float, bins *(2 * PARTS + 5));
        *meter = (struct occupancy_meter){frame->info.generation, selection, next, .merged = next};
        meter->scratch = next += bins;
        meter->joined = next += bins;
        meter->busy_s = next += bins;
        for (int i = 0; i < PARTS; i++)
            meter->parts[i].excess = next += 2 * bins;
    }
    if (meter->selection.group == 1)
        return frame->mean;
    bins_merge(&meter->selection, MERGE_MAX, frame->mean, meter->merged);
    return meter->merged;
}

/* FFTs that overlap by more than half add little that is new. */
static double count_averages(double ffts, double duration_s, double bin_hz)
{
    return fmin(ffts, 1 + (ffts - 1) * 1.9 * duration_s / ffts * bin_hz);
}

static float busy_share(const struct part *parts, size_t node)
{
    float now = parts[MIDDLE].excess[node];
    float before = parts[MIDDLE - 1].excess[node], after = parts[MIDDLE + 1].excess[node];
    if (before == 0 && after == 0)
        return now > lone_margin * parts[MIDDLE].threshold ? 0.5F : 0;
    bool begins = before == 0 || (before < smear * now && parts[0].excess[node] == 0);
    bool ends = after == 0 || (after < smear * now && parts[PARTS - 1].excess[node] == 0);
    if (!begins && !ends)
        return 1;
    float unseen = before == 0 || after == 0 ? parts[MIDDLE].unseen : 0;
    return (now + MIN(unseen, now)) / MAX(now, MAX(before, after));
}

static void judge_middle(struct occupancy_meter *meter)
{
    static const float idle[IDLE_NODES];
    const struct part *middle = &meter->parts[MIDDLE];
    size_t nodes = 2 * (size_t)meter->selection.merged.count;
    for (size_t first = 0; first < nodes; first += IDLE_NODES) {
        size_t end = MIN(first + IDLE_NODES, nodes);
        if (memcmp((const char *)(middle->excess + first), (const char *)idle,
                   (end - first) * sizeof *idle) == 0)
            continue;
        for (size_t node = first; node < end; node++)
            if (middle->excess[node] > 0)
                meter->busy_s[node] += middle->duration_s * busy_share(meter->parts, node);
    }
    meter->judged_s += middle->duration_s;
}

static void push_part(struct occupancy_meter *meter, const float *power, double duration_s,
                      double averages)
{
    const struct bins *bins = &meter->selection.merged;
    struct part part = {meter->parts[0].excess, (float)duration_s, 0, 0};
    part.threshold =
        noise_threshold_apply(power, bins,
                              (struct noise_threshold_config){averages, part_deviations, 1,
                                                              meter->parts[PARTS - 1].excess},
                              part.excess, 2);
    part.unseen = part.threshold * (unseen_end + unseen_end_of_one_fft / (float)averages);
    shares_sum_windows(part.excess, bins->count, meter->scratch);
    memmove(meter->parts, meter->parts + 1, (PARTS - 1) * sizeof part);
    meter->parts[PARTS - 1] = part;
    /* What came before the first part is taken to have been like it. */
    for (int i = 0; meter->seen == 0 && i < PARTS - 1; i++)
        memcpy(meter->parts[i].excess, part.excess, 2 * (size_t)bins->count * sizeof(float));
    if (++meter->seen > MIDDLE)
        judge_middle(meter);
}

void occupancy_meter_add_part(struct occupancy_meter *meter, const struct frame *part)
{
    const float *power = follow(meter, part);
    size_t bins = meter->selection.merged.count;
    meter->has_parts = true;
    float kept = (float)(meter->joined_s / (meter->joined_s + part->info.duration_s));
    meter->joined_s += part->info.duration_s;
    meter->joined_ffts += (double)part->info.ffts;
    if (kept > 0 || meter->joined_s < min_part_s) {
        for (size_t i = 0; i < bins; i++)
            meter->joined[i] = kept * meter->joined[i] + (1 - kept) * power[i];
        power = meter->joined;
    }
    if (meter->joined_s < min_part_s)
        return;
    push_part(meter, power, meter->joined_s,
              count_averages(meter->joined_ffts, meter->joined_s, part->info.bins.bin_hz));
    meter->joined_s = meter->joined_ffts = 0;
}

enum occupancy_basis occupancy_meter_basis(const struct occupancy_meter *meter)
{
    return meter->has_parts ? OCCUPANCY_TIMED : OCCUPANCY_SAMPLED;
}

static float judge_whole(struct occupancy_meter *meter, const struct frame *frame, float *busy_s)
{
    const float *power = follow(meter, frame);
    const struct bins *bins = &meter->selection.merged;
    /* A sweep does not say how its FFTs overlap, so this allows for more than is usual. */
    struct noise_threshold_config config = {fmax(0.6 * (double)frame->info.ffts, 1),
                                            NOISE_THRESHOLD_SINGLE_DEVIATIONS, 1, NULL};
    float *excess = meter->parts[0].excess, duration_s = (float)fmax(frame->info.duration_s, 1e-6);
    noise_threshold_apply(power, bins, config, excess, 2);
    shares_sum_windows(excess, bins->count, meter->scratch);
    for (size_t node = 0; node < 2 * (size_t)bins->count; node++)
        busy_s[node] += excess[node] > 0 ? duration_s : 0;
    return duration_s;
}

VECTORIZED float occupancy_meter_end_frame(struct occupancy_meter *meter, const struct frame *frame,
                                           float *busy_s)
{
    if (!meter->has_parts)
        return judge_whole(meter, frame, busy_s);
    float judged_s = meter->judged_s;
    meter->has_parts = false;
    meter->judged_s = 0;
    for (size_t node = 0; judged_s > 0 && node < 2 * (size_t)meter->selection.merged.count;
         node++) {
        busy_s[node] += meter->busy_s[node];
        meter->busy_s[node] = 0;
    }
    return judged_s;
}

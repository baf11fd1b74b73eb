#include "features/events/detect/threshold.h"

#include <math.h>
#include <string.h>

enum {
    BOX_REACH_BINS = 3,
    BOX_BINS = 2 * BOX_REACH_BINS + 1,
    SEGMENTS = 16,
    CORE_GAP_BINS = 3,
};

/* Power over the floor, for one bin and for the mean of a box of them. In noise these have about 15
 * and 60 degrees of freedom, and pass the upper thresholds once in 10^14 tries. */
static const float start_ratio = 7.5F, start_box_ratio = 3.7F;
static const float warm_ratio = 3.5F, warm_box_ratio = 2;
/* What lies 25 dB below a peak that it is connected with is that peak's skirt. */
static const float skirt_share = 3e-3F;
static const float deepest_slope = 30, spike_wander = 4;
static const float least_lift = 1.15F;

void scan_init(struct scan *scan, const struct grid *grid)
{
    *scan = (struct scan){.grid = *grid,
                          .mean = g_new(float, grid->bins),
                          .is_warm = g_new(uint8_t, grid->bins),
                          .cores = g_array_new(false, false, sizeof(struct core)),
                          .ratios = g_new0(float, grid->bins + 2 * BOX_REACH_BINS),
                          .box_ratios = g_new(float, grid->bins)};
}

void scan_clear(struct scan *scan)
{
    g_free(scan->mean);
    g_free(scan->is_warm);
    g_array_unref(scan->cores);
    g_free(scan->ratios);
    g_free(scan->box_ratios);
}

/* Zeros lie beyond either end. */
static float *ratios_of(const struct scan *scan)
{
    return scan->ratios + BOX_REACH_BINS;
}

/* The lower quartile of the band's segments, so that signals in the others do not count. */
static float measure_lift(const struct scan *scan)
{
    uint32_t width = scan->grid.bins / SEGMENTS;
    float sums[SEGMENTS];
    for (uint32_t i = 0; i < SEGMENTS; i++)
        sums[i] = band_sum((struct band){i * width, (i + 1) * width}, ratios_of(scan));
    float quartile_bias = 1 + 0.4F / sqrtf((float)width);
    return ranked(sums, SEGMENTS, SEGMENTS / 4 - 1) / (float)width * quartile_bias;
}

static void mark_warm(size_t bins, const float *restrict padded_ratios, float scale,
                      float *restrict box_ratios, uint8_t *restrict is_warm)
{
    for (size_t bin = 0; bin < bins; bin++) {
        float sum = 0;
        for (size_t i = 0; i < BOX_BINS; i++)
            sum += padded_ratios[bin + i];
        box_ratios[bin] = sum * (1.0F / BOX_BINS);
        is_warm[bin] = (box_ratios[bin] > warm_box_ratio * scale) |
                       (padded_ratios[bin + BOX_REACH_BINS] > warm_ratio * scale);
    }
}

/* Where the radio's filter falls away at the band's edge, the faintest click would stand out. */
static void discount_slope(struct scan *scan, const struct floor *floor, struct band slope,
                           uint32_t inner, uint32_t innermost)
{
    float least = MIN(floor->level[inner], floor->level[innermost]) / deepest_slope;
    for (size_t bin = slope.low; bin < slope.high; bin++)
        ratios_of(scan)[bin] = scan->mean[bin] / MAX(floor->level[bin], least);
}

/* A radio's DC offset wanders. */
static void discount_spike(struct scan *scan, const struct floor *floor)
{
    uint32_t centre = scan->grid.bins / 2;
    if (floor->level[centre] > warm_box_ratio * floor->level[centre + 2])
        for (uint32_t bin = centre - 1; bin <= centre + 1; bin++)
            ratios_of(scan)[bin] /= spike_wander;
}

/* All but the centre, where a constant leaves its spike. */
static bool is_silent(const struct scan *scan)
{
    uint32_t bins = scan->grid.bins;
    float total = band_sum((struct band){0, bins / 2 - 1}, scan->mean) +
                  band_sum((struct band){bins / 2 + 2, bins}, scan->mean);
    return total < scan->grid.least_power * (float)bins;
}

void scan_measure(struct scan *scan, const struct slice *slice, const struct floor *floor)
{
    uint32_t bins = scan->grid.bins, edge = bins / SEGMENTS;
    float *ratios = ratios_of(scan);
    slice_mean(&scan->grid, slice, scan->mean);
    for (size_t bin = 0; bin < bins; bin++)
        ratios[bin] = scan->mean[bin] / floor->level[bin];
    scan->lift = measure_lift(scan);
    discount_slope(scan, floor, (struct band){0, edge}, edge, 2 * edge);
    discount_slope(scan, floor, (struct band){bins - edge, bins}, bins - edge - 1,
                   bins - 2 * edge - 1);
    discount_spike(scan, floor);
    scan->scale = scan->lift > least_lift ? scan->lift : 1;
    mark_warm(bins, scan->ratios, scan->scale, scan->box_ratios, scan->is_warm);
    scan->is_clipped = slice->is_clipped;
    scan->is_silent = is_silent(scan);
    if (scan->is_silent)
        memset(scan->is_warm, 0, bins);
}

static float excess(const struct scan *scan, const struct floor *floor, uint32_t bin)
{
    bool stands_out = ratios_of(scan)[bin] > warm_box_ratio * scan->scale;
    return stands_out ? scan->mean[bin] - floor->level[bin] * scan->scale : 0;
}

static struct core *core_at(const struct scan *scan, guint index)
{
    return &g_array_index(scan->cores, struct core, index);
}

static void split_into_cores(struct scan *scan, const struct floor *floor, struct band run)
{
    float highest = 0;
    for (uint32_t bin = run.low; bin < run.high; bin++)
        highest = MAX(highest, excess(scan, floor, bin));

    struct core *core = NULL;
    for (uint32_t bin = run.low; bin < run.high; bin++) {
        float power = excess(scan, floor, bin);
        if (power <= highest * skirt_share)
            continue;
        if (!core || bin - core->band.high > CORE_GAP_BINS) {
            g_array_append_vals(scan->cores, &(struct core){.band.low = bin}, 1);
            core = core_at(scan, scan->cores->len - 1);
        }
        core->band.high = bin + 1;
        if (power > core->peak) {
            core->peak = power;
            core->peak_bin = bin;
        }
        float strength =
            MAX(ratios_of(scan)[bin] / start_ratio, scan->box_ratios[bin] / start_box_ratio);
        core->strength = MAX(core->strength, strength / (scan->scale * floor->doubt));
    }
}

static void choose_leader(struct scan *scan, guint first)
{
    guint leader = first;
    for (guint i = first; i < scan->cores->len; i++)
        leader = core_at(scan, i)->peak > core_at(scan, leader)->peak ? i : leader;
    for (guint i = first; i < scan->cores->len; i++)
        core_at(scan, i)->leader = leader;
}

void scan_find_cores(struct scan *scan, const struct floor *floor)
{
    g_array_set_size(scan->cores, 0);
    for (struct band run = {0}; band_next_run(scan->is_warm, scan->grid.bins, &run);) {
        guint first = scan->cores->len;
        split_into_cores(scan, floor, run);
        choose_leader(scan, first);
    }
    /* An overloaded receiver spreads one signal over all its band. */
    if (scan->is_clipped || scan->lift > warm_box_ratio)
        choose_leader(scan, 0);
}

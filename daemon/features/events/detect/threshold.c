#include "features/events/detect/threshold.h"

#include <string.h>

#include "base/vectorized.h"

enum {
    BOX_REACH_BINS = 3,
    BOX_BINS = 2 * BOX_REACH_BINS + 1,
    CLUSTER_GAP_BINS = 3,
};

/* Power over the floor, for one bin and for the mean of a box of them. In noise these have about 15
 * and 60 degrees of freedom, and exceed the start thresholds once in 10^14 tries. */
static const float start_ratio = 7.5F, start_box_ratio = 3.7F;
static const float sustain_ratio = 3.5F, sustain_box_ratio = 2;
/* What lies 25 dB below a peak that it is connected with is that peak's skirt. */
static const float skirt_share = 3e-3F;
static const float max_rolloff = 30, dc_drift_ratio = 4;
/* In an even rise, three bins in four reach this share of it. */
static const float even_share = 0.74F;
static const float min_wideband_rise = 1.15F, max_tilt = 3;

void threshold_init(struct threshold *threshold, const struct grid *grid)
{
    *threshold = (struct threshold){.grid = *grid,
                                    .mean = g_new(float, grid->bins),
                                    .is_active = g_new(uint8_t, grid->bins),
                                    .clusters = g_array_new(false, false, sizeof(struct cluster)),
                                    .ratios = g_new0(float, grid->bins + 2 * BOX_REACH_BINS),
                                    .box_ratios = g_new(float, grid->bins)};
}

void threshold_clear(struct threshold *threshold)
{
    g_free(threshold->mean);
    g_free(threshold->is_active);
    g_array_unref(threshold->clusters);
    g_free(threshold->ratios);
    g_free(threshold->box_ratios);
}

/* Zeros lie beyond either end. */
static float *ratios_of(const struct threshold *threshold)
{
    return threshold->ratios + BOX_REACH_BINS;
}

static bool are_most_over(const struct threshold *threshold, float ratio)
{
    uint32_t count = 0;
    for (size_t bin = 0; bin < threshold->grid.bins; bin++)
        count += ratios_of(threshold)[bin] > ratio;
    return 20 * count > 11 * threshold->grid.bins;
}

static void measure_wideband(struct threshold *threshold, bool is_clipped)
{
    float sums[SEGMENTS], width = (float)threshold->grid.bins / SEGMENTS;
    grid_sum_segments(&threshold->grid, ratios_of(threshold), sums);
    float ratio = grid_lower_quartile(&threshold->grid, sums, SEGMENTS) / width;
    /* On a busy band, narrow signals can lift nearly every segment and leave most bins alone. */
    if (ratio > min_wideband_rise && !is_clipped && !are_most_over(threshold, ratio * even_share))
        ratio = fminf(fmaxf(grid_quantile(&threshold->grid, ratios_of(threshold), 0.25), 1), ratio);
    threshold->wideband_ratio = ratio;
    threshold->is_flat =
        ratio > min_wideband_rise &&
        nth_smallest(sums, SEGMENTS, SEGMENTS * 3 / 4 - 1) / width - 1 < max_tilt * (ratio - 1);
}

static void mark_active(size_t bins, const float *restrict padded_ratios, float scale,
                        float *restrict box_ratios, uint8_t *restrict is_active)
{
    for (size_t bin = 0; bin < bins; bin++) {
        float sum = 0;
        for (size_t i = 0; i < BOX_BINS; i++)
            sum += padded_ratios[bin + i];
        box_ratios[bin] = sum * (1.0F / BOX_BINS);
        is_active[bin] = (box_ratios[bin] > sustain_box_ratio * scale) |
                         (padded_ratios[bin + BOX_REACH_BINS] > sustain_ratio * scale);
    }
}

/* In the roll-off of the radio's filter the floor is so low that the faintest click would exceed
 * it. */
static void discount_rolloff(struct threshold *threshold, const struct noise_floor *floor,
                             struct band rolloff, uint32_t inner, uint32_t innermost)
{
    float least = MIN(floor->level[inner], floor->level[innermost]) / max_rolloff;
    for (size_t bin = rolloff.low; bin < rolloff.high; bin++)
        ratios_of(threshold)[bin] = threshold->mean[bin] / MAX(floor->level[bin], least);
}

/* A radio's DC offset drifts. */
static void discount_dc_spike(struct threshold *threshold, const struct noise_floor *floor)
{
    uint32_t centre = threshold->grid.bins / 2;
    if (floor->level[centre] > sustain_box_ratio * floor->level[centre + 2])
        for (uint32_t bin = centre - 1; bin <= centre + 1; bin++)
            ratios_of(threshold)[bin] /= dc_drift_ratio;
}

/* Leaves out the centre, where a constant input has its DC spike. */
static bool is_silent(const struct threshold *threshold)
{
    uint32_t bins = threshold->grid.bins;
    float limit = threshold->grid.min_power * (float)bins;
    const float *mean = threshold->mean;
    /* The first segment nearly always settles it. */
    return band_sum((struct band){0, bins / SEGMENTS}, mean) < limit &&
           band_sum((struct band){0, bins / 2 - 1}, mean) +
                   band_sum((struct band){bins / 2 + 2, bins}, mean) <
               limit;
}

VECTORIZED void threshold_apply(struct threshold *threshold, const struct slice *slice,
                                const struct noise_floor *floor)
{
    uint32_t bins = threshold->grid.bins, edge = bins / SEGMENTS;
    float *ratios = ratios_of(threshold);
    slice_mean(&threshold->grid, slice, threshold->mean);
    for (size_t bin = 0; bin < bins; bin++)
        ratios[bin] = threshold->mean[bin] / floor->level[bin];
    measure_wideband(threshold, slice->is_clipped);
    discount_rolloff(threshold, floor, (struct band){0, edge}, edge, 2 * edge);
    discount_rolloff(threshold, floor, (struct band){bins - edge, bins}, bins - edge - 1,
                     bins - 2 * edge - 1);
    discount_dc_spike(threshold, floor);
    threshold->scale =
        threshold->wideband_ratio > min_wideband_rise ? threshold->wideband_ratio : 1;
    mark_active(bins, threshold->ratios, threshold->scale, threshold->box_ratios,
                threshold->is_active);
    threshold->is_clipped = slice->is_clipped;
    threshold->is_silent = is_silent(threshold);
    if (threshold->is_silent)
        memset(threshold->is_active, 0, bins);
}

static float excess(const struct threshold *threshold, const struct noise_floor *floor,
                    uint32_t bin)
{
    bool stands_out = ratios_of(threshold)[bin] > sustain_box_ratio * threshold->scale;
    return stands_out ? threshold->mean[bin] - floor->level[bin] * threshold->scale : 0;
}

static struct cluster *cluster_at(const struct threshold *threshold, guint index)
{
    return &g_array_index(threshold->clusters, struct cluster, index);
}

static void split_into_clusters(struct threshold *threshold, const struct noise_floor *floor,
                                struct band run)
{
    float highest = 0;
    for (uint32_t bin = run.low; bin < run.high; bin++)
        highest = MAX(highest, excess(threshold, floor, bin));

    struct cluster *cluster = NULL;
    for (uint32_t bin = run.low; bin < run.high; bin++) {
        float power = excess(threshold, floor, bin);
        if (power <= highest * skirt_share)
            continue;
        if (!cluster || bin - cluster->band.high > CLUSTER_GAP_BINS) {
            g_array_append_vals(threshold->clusters, &(struct cluster){.band.low = bin}, 1);
            cluster = cluster_at(threshold, threshold->clusters->len - 1);
        }
        cluster->band.high = bin + 1;
        if (power > cluster->peak) {
            cluster->peak = power;
            cluster->peak_bin = bin;
        }
        float strength = MAX(ratios_of(threshold)[bin] / start_ratio,
                             threshold->box_ratios[bin] / start_box_ratio);
        cluster->strength =
            MAX(cluster->strength, strength / (threshold->scale * floor->uncertainty));
    }
}

static void mark_dominant(struct threshold *threshold, guint first)
{
    guint dominant = first;
    for (guint i = first; i < threshold->clusters->len; i++)
        dominant =
            cluster_at(threshold, i)->peak > cluster_at(threshold, dominant)->peak ? i : dominant;
    for (guint i = first; i < threshold->clusters->len; i++)
        cluster_at(threshold, i)->dominant = dominant;
}

void threshold_find_clusters(struct threshold *threshold, const struct noise_floor *floor)
{
    g_array_set_size(threshold->clusters, 0);
    for (struct band run = {0}; band_next_run(threshold->is_active, threshold->grid.bins, &run);) {
        guint first = threshold->clusters->len;
        split_into_clusters(threshold, floor, run);
        mark_dominant(threshold, first);
    }
    /* An overloaded receiver spreads one signal over all its band. */
    if (threshold->is_clipped || threshold->wideband_ratio > sustain_box_ratio)
        mark_dominant(threshold, 0);
}

float threshold_strength(const float *mean, struct band band, float noise)
{
    float strength = 0;
    for (uint32_t bin = band.low; bin < band.high; bin++) {
        struct band box = {bin, MIN(bin + BOX_BINS, band.high)};
        strength = MAX(strength, MAX(mean[bin] / start_ratio,
                                     band_sum(box, mean) / (BOX_BINS * start_box_ratio)));
    }
    return strength / noise;
}

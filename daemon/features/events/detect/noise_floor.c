#include "features/events/detect/noise_floor.h"

#include <glib.h>
#include <string.h>

#include "base/vectorized.h"

enum {
    ARRAYS = 6,
    /* Arrays a power of two apart would share cache sets, and loads would wait for stores. */
    PADDING = 144,
    CACHE_LINE_BYTES = 64,
    QUIET_MEAN_ROUNDS = 4,
    MEDIAN_REACH_BINS = 5,
    /* A bin is continuous if it is busy this many times as often as it is quiet. */
    QUIET_WEIGHT = 8,
    FALL_SLICES = 6,
};

/* About a second, which leaves the level right to 0.1 dB. */
static const float smoothing = 1.0F / 256;
/* Noise passes each in about one slice of a thousand. */
static const float busy_ratio = 2.5F, low_ratio = 0.25F;
/* A level taken from few slices is set high, and then settles. */
static const float fall_margin = 1.5F;
/* Training on this few slices doubles the thresholds. */
static const float short_training_slices = 10;
/* A continuous signal's total power within this distance never falls to that share of its mean. */
static const double continuous_reach_hz = 100e3, sideband_reach_hz = 5e3;
static const float continuous_min_share = 0.25F, least_sideband_share = 0.02F;
/* A long burst joins the floor just after its track has become a long event. */
static const double continuous_s = NOISE_FLOOR_ABSORBS_S + 0.25;

void noise_floor_init(struct noise_floor *floor, const struct grid *grid)
{
    size_t pitch = grid->bins + PADDING;
    float *arrays = g_aligned_alloc0(ARRAYS * pitch, sizeof(float), CACHE_LINE_BYTES);
    *floor = (struct noise_floor){.grid = *grid,
                                  .level = arrays,
                                  .background = arrays + pitch,
                                  .mean = arrays + 2 * pitch,
                                  .busy_slices = arrays + 3 * pitch,
                                  .low_slices = arrays + 4 * pitch,
                                  .low_sum = arrays + 5 * pitch};
}

void noise_floor_clear(struct noise_floor *floor)
{
    g_clear_pointer(&floor->level, g_aligned_free);
}

/* The mean without bursts: starts at the lowest decile, and leaves out values far above the mean so
 * far. */
static float quiet_mean(float *values, size_t count)
{
    float level = nth_smallest(values, count, count / 10);
    for (int round = 0; round < QUIET_MEAN_ROUNDS; round++) {
        float sum = 0, members = 0;
        for (size_t i = 0; i < count; i++) {
            bool is_member = values[i] <= level * busy_ratio;
            sum += is_member ? values[i] : 0;
            members += is_member;
        }
        level = sum / members;
    }
    return level;
}

static float local_median(const float *values, uint32_t bin, uint32_t bins)
{
    struct band around = band_widen((struct band){bin, bin + 1}, MEDIAN_REACH_BINS, bins);
    float near[2 * MEDIAN_REACH_BINS + 1];
    size_t count = band_width(around);
    memcpy(near, values + around.low, count * sizeof *near);
    return nth_smallest(near, count, count / 2);
}

/* The DC spike's bins, if they lie in `around` and the raised run is no sideband of a carrier
 * there. Else none. */
static struct band spike_apart_from(const struct noise_floor *floor, struct band run,
                                    struct band around)
{
    uint32_t centre = floor->grid.bins / 2, peak = run.low;
    for (uint32_t bin = run.low; bin < run.high; bin++)
        peak = floor->mean[bin] > floor->mean[peak] ? bin : peak;
    uint32_t distance = MAX(peak, centre) - MIN(peak, centre);
    struct band spike = {centre - 1, centre + 2};
    bool is_sideband =
        distance <= grid_bins_in(&floor->grid, sideband_reach_hz) &&
        band_sum(run, floor->mean) > least_sideband_share * band_sum(spike, floor->mean);
    return !is_sideband && around.low <= spike.low && around.high >= spike.high
               ? spike
               : (struct band){0, 0};
}

static void remove_bursts_from_background(struct noise_floor *floor, const float *means,
                                          size_t count)
{
    uint32_t bins = floor->grid.bins;
    g_autofree uint8_t *is_raised = g_new(uint8_t, bins);
    for (uint32_t bin = 0; bin < bins; bin++)
        is_raised[bin] = floor->mean[bin] > busy_ratio * floor->level[bin];
    for (struct band run = {0}; band_next_run(is_raised, bins, &run);) {
        struct band around = band_widen(run, grid_bins_in(&floor->grid, continuous_reach_hz), bins);
        struct band spike = spike_apart_from(floor, run, around);
        float least =
            continuous_min_share * (band_sum(around, floor->mean) - band_sum(spike, floor->mean));
        bool is_burst = false;
        for (size_t i = 0; i < count && !is_burst; i++)
            is_burst =
                band_sum(around, means + i * bins) - band_sum(spike, means + i * bins) < least;
        if (is_burst)
            memcpy(floor->background + run.low, floor->level + run.low,
                   band_width(run) * sizeof(float));
    }
}

void noise_floor_train(struct noise_floor *floor, const float *means, size_t count)
{
    g_assert(count >= 1 && count <= NOISE_FLOOR_TRAINING_SLICES);
    uint32_t bins = floor->grid.bins;
    memset(floor->level, 0, ARRAYS * (bins + PADDING) * sizeof(float));
    g_autofree float *quiet = g_new(float, bins);
    for (uint32_t bin = 0; bin < bins; bin++) {
        float values[NOISE_FLOOR_TRAINING_SLICES], sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += values[i] = means[i * bins + bin];
        floor->background[bin] = floor->mean[bin] = sum / (float)count;
        quiet[bin] = quiet_mean(values, count);
    }
    /* Noise has no narrow notches, so a bin below its neighbours is there by chance. */
    for (uint32_t bin = 0; bin < bins; bin++) {
        float median = local_median(quiet, bin, bins);
        floor->level[bin] = MAX(quiet[bin], median);
    }
    floor->uncertainty = 1 + short_training_slices * short_training_slices / (float)(count * count);
    remove_bursts_from_background(floor, means, count);
}

/* Has no branches, so that it vectorises. Returns whether any level must jump. */
VECTORIZED static bool update_bins(size_t bins, const float *restrict now,
                                   const uint8_t *restrict is_in_event,
                                   const uint8_t *restrict is_near_event, float *restrict level,
                                   float *restrict background, float *restrict mean,
                                   float *restrict busy_slices, float *restrict low_slices,
                                   float *restrict low_sum, float continuous_slices)
{
    int is_due = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        int is_idle = 1 - is_in_event[bin];
        float is_quiet = (float)(is_idle & (now[bin] < level[bin] * busy_ratio));
        float is_low = (float)(now[bin] < level[bin] * low_ratio);
        level[bin] += (now[bin] - level[bin]) * smoothing * is_quiet;
        background[bin] +=
            (now[bin] - background[bin]) * smoothing * (float)(1 - is_near_event[bin]);
        mean[bin] += (now[bin] - mean[bin]) * smoothing;
        float busy = busy_slices[bin] + 1 - is_quiet * (QUIET_WEIGHT + 1);
        busy_slices[bin] = busy > 0 ? busy : 0;
        low_slices[bin] = (low_slices[bin] + 1) * is_low;
        low_sum[bin] = (low_sum[bin] + now[bin]) * is_low;
        is_due |= (busy > continuous_slices) | (low_slices[bin] >= FALL_SLICES);
    }
    return is_due;
}

void noise_floor_update(struct noise_floor *floor, const float *mean, const uint8_t *is_in_event,
                        const uint8_t *is_near_event)
{
    float continuous_slices = (float)grid_slices_in(&floor->grid, continuous_s);
    if (!update_bins(floor->grid.bins, mean, is_in_event, is_near_event, floor->level,
                     floor->background, floor->mean, floor->busy_slices, floor->low_slices,
                     floor->low_sum, continuous_slices))
        return;
    for (size_t bin = 0; bin < floor->grid.bins; bin++) {
        if (floor->busy_slices[bin] > continuous_slices) {
            floor->level[bin] = floor->background[bin] = floor->mean[bin];
            floor->busy_slices[bin] = 0;
        } else if (floor->low_slices[bin] >= FALL_SLICES) {
            floor->level[bin] = fall_margin * floor->low_sum[bin] / FALL_SLICES;
            floor->low_slices[bin] = floor->low_sum[bin] = 0;
        }
    }
}

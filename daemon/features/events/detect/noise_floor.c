#include "features/events/detect/noise_floor.h"

#include <glib.h>
#include <string.h>

#include "features/events/event.h"

enum {
    ARRAYS = 6,
    CLUSTER_ROUNDS = 4,
    MEDIAN_REACH_BINS = 5,
    /* A bin must be busy this many times as often as it is quiet, to count as steady. */
    QUIET_WEIGHT = 8,
    FALL_SLICES = 6,
};

/* About a second, which leaves the level right to 0.1 dB. */
static const float follow_share = 1.0F / 256;
/* Noise passes each in about one slice of a thousand. */
static const float busy_ratio = 2.5F, low_ratio = 0.25F;
/* A level taken from few slices is set high, and then settles. */
static const float fall_caution = 1.5F;
/* A lesson of this many slices doubles the thresholds. */
static const float doubtful_slices = 10;
/* A station's total power within this distance never falls to that share of its mean. */
static const double station_reach_hz = 100e3;
static const float station_least_share = 0.25F;
/* A little after its event has been reported. */
static const double steady_s = EVENT_MAX_DURATION_S + 0.25;

void floor_init(struct floor *floor, const struct grid *grid)
{
    size_t bins = grid->bins;
    float *arrays = g_new0(float, (ARRAYS * bins));
    *floor = (struct floor){.grid = *grid,
                            .level = arrays,
                            .usual = arrays + bins,
                            .mean = arrays + 2 * bins,
                            .busy_slices = arrays + 3 * bins,
                            .low_slices = arrays + 4 * bins,
                            .low_sum = arrays + 5 * bins};
}

void floor_clear(struct floor *floor)
{
    g_clear_pointer(&floor->level, g_free);
}

/* Climbs from a low value to the mean of those around it, and leaves out any that are far above. */
static float lowest_cluster(float *values, size_t count)
{
    float level = ranked(values, count, count / 10);
    for (int round = 0; round < CLUSTER_ROUNDS; round++) {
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
    return ranked(near, count, count / 2);
}

static void leave_bursts_out_of_usual(struct floor *floor, const float *means, size_t count)
{
    uint32_t bins = floor->grid.bins;
    g_autofree uint8_t *is_raised = g_new(uint8_t, bins);
    for (uint32_t bin = 0; bin < bins; bin++)
        is_raised[bin] = floor->mean[bin] > busy_ratio * floor->level[bin];
    for (struct band run = {0}; band_next_run(is_raised, bins, &run);) {
        struct band around = band_widen(run, grid_bins_in(&floor->grid, station_reach_hz), bins);
        float least = station_least_share * band_sum(around, floor->mean);
        bool is_burst = false;
        for (size_t i = 0; i < count && !is_burst; i++)
            is_burst = band_sum(around, means + i * bins) < least;
        if (is_burst)
            memcpy(floor->usual + run.low, floor->level + run.low, band_width(run) * sizeof(float));
    }
}

void floor_learn(struct floor *floor, const float *means, size_t count)
{
    g_assert(count >= 1 && count <= FLOOR_LESSON_SLICES);
    uint32_t bins = floor->grid.bins;
    memset(floor->level, 0, ARRAYS * bins * sizeof(float));
    g_autofree float *quiet = g_new(float, bins);
    for (uint32_t bin = 0; bin < bins; bin++) {
        float values[FLOOR_LESSON_SLICES], sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += values[i] = means[i * bins + bin];
        floor->usual[bin] = floor->mean[bin] = sum / (float)count;
        quiet[bin] = lowest_cluster(values, count);
    }
    /* Noise has no narrow notches, so a bin below its neighbours is there by chance. */
    for (uint32_t bin = 0; bin < bins; bin++) {
        float median = local_median(quiet, bin, bins);
        floor->level[bin] = MAX(quiet[bin], median);
    }
    floor->doubt = 1 + doubtful_slices * doubtful_slices / (float)(count * count);
    leave_bursts_out_of_usual(floor, means, count);
}

/* Without branches, so that it runs on vectors. Returns whether any bin is due to jump. */
static bool follow_bins(size_t bins, const float *restrict now, const uint8_t *restrict is_claimed,
                        float *restrict level, float *restrict usual, float *restrict mean,
                        float *restrict busy_slices, float *restrict low_slices,
                        float *restrict low_sum, float steady_slices)
{
    int is_due = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        int is_free = 1 - is_claimed[bin];
        float is_quiet = (float)(is_free & (now[bin] < level[bin] * busy_ratio));
        float is_low = (float)(now[bin] < level[bin] * low_ratio);
        level[bin] += (now[bin] - level[bin]) * follow_share * is_quiet;
        usual[bin] += (now[bin] - usual[bin]) * follow_share * (float)is_free;
        mean[bin] += (now[bin] - mean[bin]) * follow_share;
        float busy = busy_slices[bin] + 1 - is_quiet * (QUIET_WEIGHT + 1);
        busy_slices[bin] = busy > 0 ? busy : 0;
        low_slices[bin] = (low_slices[bin] + 1) * is_low;
        low_sum[bin] = (low_sum[bin] + now[bin]) * is_low;
        is_due |= (busy > steady_slices) | (low_slices[bin] >= FALL_SLICES);
    }
    return is_due;
}

void floor_follow(struct floor *floor, const float *mean, const uint8_t *is_claimed)
{
    float steady_slices = (float)grid_slices_in(&floor->grid, steady_s);
    if (!follow_bins(floor->grid.bins, mean, is_claimed, floor->level, floor->usual, floor->mean,
                     floor->busy_slices, floor->low_slices, floor->low_sum, steady_slices))
        return;
    for (size_t bin = 0; bin < floor->grid.bins; bin++) {
        if (floor->busy_slices[bin] > steady_slices) {
            floor->level[bin] = floor->usual[bin] = floor->mean[bin];
            floor->busy_slices[bin] = 0;
        } else if (floor->low_slices[bin] >= FALL_SLICES) {
            floor->level[bin] = fall_caution * floor->low_sum[bin] / FALL_SLICES;
            floor->low_slices[bin] = floor->low_sum[bin] = 0;
        }
    }
}

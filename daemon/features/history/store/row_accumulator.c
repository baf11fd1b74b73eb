#include "features/history/store/row_accumulator.h"

#include <math.h>
#include <string.h>

struct history_row *row_accumulator_peek(const struct row_accumulator *accumulator)
{
    if (accumulator->time.observed_s == 0)
        return NULL;
    uint32_t bins = accumulator->grid.bins.count;
    g_autofree float *mean = g_new(float, bins);
    for (uint32_t i = 0; i < bins; i++)
        mean[i] = accumulator->sums[i] / accumulator->time.observed_s;
    return history_row_from_power(&accumulator->grid, accumulator->time, mean, accumulator->peaks);
}

struct history_row *row_accumulator_take(struct row_accumulator *accumulator)
{
    struct history_row *row = row_accumulator_peek(accumulator);
    accumulator->time.observed_s = 0;
    return row;
}

void row_accumulator_free(struct row_accumulator *accumulator)
{
    g_free(accumulator->sums);
    g_free(accumulator->peaks);
    *accumulator = (struct row_accumulator){0};
}

/* The seconds whose midpoints the frame covers, or else the second that holds its own midpoint. The
 * short pause between two sweeps does not count as a gap. */
static struct row_time time_of(const struct frame_info *info, int64_t last_end_s)
{
    int64_t start_s = llround(info->time_s), end_s = llround(info->time_s + info->duration_s);
    if (start_s >= end_s) {
        start_s = (int64_t)floor(info->time_s + info->duration_s / 2);
        end_s = start_s + 1;
    }
    if (start_s == last_end_s + 1 && info->duration_s >= 0.5 && !(info->flags & FRAME_SAMPLES_LOST))
        start_s = last_end_s;
    return (struct row_time){start_s, (uint32_t)MIN(end_s - start_s, HISTORY_MAX_ROW_S), 0};
}

static void start_row(struct row_accumulator *accumulator, const struct history_grid *grid,
                      struct row_time time)
{
    size_t bins = grid->bins.count;
    if (bins != accumulator->grid.bins.count) {
        accumulator->sums = g_renew(float, accumulator->sums, bins);
        accumulator->peaks = g_renew(float, accumulator->peaks, bins);
    }
    memset(accumulator->sums, 0, bins * sizeof *accumulator->sums);
    memset(accumulator->peaks, 0, bins * sizeof *accumulator->peaks);
    accumulator->grid = *grid;
    accumulator->time = time;
}

static void accumulate(float *restrict sums, float *restrict peaks, const struct frame *frame,
                       float weight)
{
    const float *mean = frame->mean, *peak = frame->peak;
    size_t bins = frame->info.bins.count;
    for (size_t i = 0; i < bins; i++) {
        sums[i] += weight * mean[i];
        peaks[i] = peak[i] > peaks[i] ? peak[i] : peaks[i];
    }
}

struct history_row *row_accumulator_add(struct row_accumulator *accumulator,
                                        const struct frame *frame)
{
    const struct frame_info *info = &frame->info;
    struct history_grid grid = {.bins = info->bins, .noise_bandwidth_hz = info->noise_bandwidth_hz};
    bool is_same_grid = history_grid_compare(&grid, &accumulator->grid) == 0;
    struct row_time time = time_of(info, is_same_grid ? row_time_end_s(&accumulator->time) : 0);

    struct history_row *finished = NULL;
    if (!is_same_grid || time.start_s != accumulator->time.start_s ||
        time.duration_s != accumulator->time.duration_s)
        finished = row_accumulator_take(accumulator);
    if (accumulator->time.observed_s == 0)
        start_row(accumulator, &grid, time);
    float weight = (float)fmax(info->duration_s, 1e-6);
    accumulate(accumulator->sums, accumulator->peaks, frame, weight);
    accumulator->time.observed_s += weight;
    return finished;
}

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
    holes_fill(&accumulator->holes, &accumulator->grid.bins, mean, NAN);
    struct history_row *row =
        history_row_from_power(&accumulator->grid, accumulator->time, mean, accumulator->peaks);
    history_row_set_shares(row, accumulator->busy_s, accumulator->judged_s);
    row->step = accumulator->step;
    return row;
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
    g_free(accumulator->busy_s);
    occupancy_meter_destroy(accumulator->meter);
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
    size_t bins = grid->bins.count,
           nodes = 2 * (size_t)history_select_bins(&grid->bins).merged.count;
    if (bins != accumulator->grid.bins.count) {
        accumulator->sums = g_renew(float, accumulator->sums, bins);
        accumulator->peaks = g_renew(float, accumulator->peaks, bins);
        accumulator->busy_s = g_renew(float, accumulator->busy_s, nodes);
    }
    memset(accumulator->sums, 0, bins * sizeof *accumulator->sums);
    memset(accumulator->peaks, 0, bins * sizeof *accumulator->peaks);
    memset(accumulator->busy_s, 0, nodes * sizeof *accumulator->busy_s);
    accumulator->judged_s = 0;
    accumulator->holes.count = 0;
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

static struct occupancy_meter *meter_of(struct row_accumulator *accumulator)
{
    if (!accumulator->meter)
        accumulator->meter = occupancy_meter_create();
    return accumulator->meter;
}

void row_accumulator_add_part(struct row_accumulator *accumulator, const struct frame *part)
{
    occupancy_meter_add_part(meter_of(accumulator), part);
}

struct history_row *row_accumulator_add(struct row_accumulator *accumulator,
                                        const struct frame *frame)
{
    const struct frame_info *info = &frame->info;
    struct history_grid grid = {.bins = info->bins,
                                .noise_bandwidth_hz = info->noise_bandwidth_hz,
                                .gain_db = info->gain_db,
                                .calibration_db = info->calibration_db,
                                .basis = occupancy_meter_basis(meter_of(accumulator)),
                                .run = accumulator->run};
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
    holes_add_all(&accumulator->holes, &info->holes);
    accumulator->judged_s +=
        occupancy_meter_end_frame(accumulator->meter, frame, accumulator->busy_s);
    return finished;
}

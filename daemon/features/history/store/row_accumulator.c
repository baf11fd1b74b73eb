#include "features/history/store/row_accumulator.h"

#include <math.h>
#include <string.h>

struct history_row *row_accumulator_peek(const struct row_accumulator *row_accumulator)
{
    if (row_accumulator->time.observed_s == 0)
        return NULL;
    uint32_t bins = row_accumulator->band.bins.count;
    g_autofree float *mean = g_new(float, bins);
    for (uint32_t i = 0; i < bins; i++)
        mean[i] = row_accumulator->sums[i] / row_accumulator->time.observed_s;
    return history_row_from_power(&row_accumulator->band, row_accumulator->time, mean,
                                  row_accumulator->peaks);
}

struct history_row *row_accumulator_take(struct row_accumulator *row_accumulator)
{
    struct history_row *row = row_accumulator_peek(row_accumulator);
    row_accumulator->time.observed_s = 0;
    return row;
}

void row_accumulator_free(struct row_accumulator *row_accumulator)
{
    g_free(row_accumulator->sums);
    g_free(row_accumulator->peaks);
    *row_accumulator = (struct row_accumulator){0};
}

/* The seconds whose middles the frame covers, or else the one that holds its own. The pause between
 * two sweeps is no gap. */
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

static void start_row(struct row_accumulator *row_accumulator, const struct history_band *band,
                      struct row_time time)
{
    size_t bins = band->bins.count;
    if (bins != row_accumulator->band.bins.count) {
        row_accumulator->sums = g_renew(float, row_accumulator->sums, bins);
        row_accumulator->peaks = g_renew(float, row_accumulator->peaks, bins);
    }
    memset(row_accumulator->sums, 0, bins * sizeof *row_accumulator->sums);
    memset(row_accumulator->peaks, 0, bins * sizeof *row_accumulator->peaks);
    row_accumulator->band = *band;
    row_accumulator->time = time;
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

struct history_row *row_accumulator_add(struct row_accumulator *row_accumulator,
                                        const struct frame *frame)
{
    const struct frame_info *info = &frame->info;
    struct history_band band = {.bins = info->bins, .noise_bandwidth_hz = info->noise_bandwidth_hz};
    bool is_same_band = history_band_compare(&band, &row_accumulator->band) == 0;
    struct row_time time = time_of(info, is_same_band ? row_time_end_s(&row_accumulator->time) : 0);

    struct history_row *finished = NULL;
    if (!is_same_band || time.start_s != row_accumulator->time.start_s ||
        time.duration_s != row_accumulator->time.duration_s)
        finished = row_accumulator_take(row_accumulator);
    if (row_accumulator->time.observed_s == 0)
        start_row(row_accumulator, &band, time);
    float weight = (float)fmax(info->duration_s, 1e-6);
    accumulate(row_accumulator->sums, row_accumulator->peaks, frame, weight);
    row_accumulator->time.observed_s += weight;
    return finished;
}

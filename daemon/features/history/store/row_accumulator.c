#include "features/history/store/row_accumulator.h"

#include <math.h>
#include <string.h>

struct history_row *gatherer_peek(const struct gatherer *gatherer)
{
    if (gatherer->time.observed_s == 0)
        return NULL;
    uint32_t bins = gatherer->band.bins.count;
    g_autofree float *mean = g_new(float, bins);
    for (uint32_t i = 0; i < bins; i++)
        mean[i] = gatherer->sums[i] / gatherer->time.observed_s;
    return history_row_from_power(&gatherer->band, gatherer->time, mean, gatherer->peaks);
}

struct history_row *gatherer_take(struct gatherer *gatherer)
{
    struct history_row *row = gatherer_peek(gatherer);
    gatherer->time.observed_s = 0;
    return row;
}

void gatherer_free(struct gatherer *gatherer)
{
    g_free(gatherer->sums);
    g_free(gatherer->peaks);
    *gatherer = (struct gatherer){0};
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

static void start_row(struct gatherer *gatherer, const struct history_band *band,
                      struct row_time time)
{
    size_t bins = band->bins.count;
    if (bins != gatherer->band.bins.count) {
        gatherer->sums = g_renew(float, gatherer->sums, bins);
        gatherer->peaks = g_renew(float, gatherer->peaks, bins);
    }
    memset(gatherer->sums, 0, bins * sizeof *gatherer->sums);
    memset(gatherer->peaks, 0, bins * sizeof *gatherer->peaks);
    gatherer->band = *band;
    gatherer->time = time;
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

struct history_row *gatherer_add(struct gatherer *gatherer, const struct frame *frame)
{
    const struct frame_info *info = &frame->info;
    struct history_band band = {.bins = info->bins, .noise_bandwidth_hz = info->noise_bandwidth_hz};
    bool is_same_band = history_band_compare(&band, &gatherer->band) == 0;
    struct row_time time = time_of(info, is_same_band ? row_time_end_s(&gatherer->time) : 0);

    struct history_row *finished = NULL;
    if (!is_same_band || time.start_s != gatherer->time.start_s ||
        time.duration_s != gatherer->time.duration_s)
        finished = gatherer_take(gatherer);
    if (gatherer->time.observed_s == 0)
        start_row(gatherer, &band, time);
    float weight = (float)fmax(info->duration_s, 1e-6);
    accumulate(gatherer->sums, gatherer->peaks, frame, weight);
    gatherer->time.observed_s += weight;
    return finished;
}

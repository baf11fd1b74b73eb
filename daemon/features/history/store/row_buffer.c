#include "features/history/store/row_buffer.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "features/history/store/quantize.h"
#include "features/history/store/shares.h"

void row_buffer_reset(struct row_buffer *buffer, size_t bins, double bin_hz, bool has_shares)
{
    buffer->bin_hz = bin_hz;
    buffer->has_shares = has_shares;
    buffer->rows = 0;
    buffer->bins = bins;
}

void row_buffer_reset_for(struct row_buffer *buffer, const struct history_grid *grid, int64_t strip)
{
    row_buffer_reset(buffer, history_strip_bins(grid->bins.count, strip), grid->bins.bin_hz,
                     grid->basis && strip < STRIPS_PER_ZOOM);
}

void row_buffer_free(struct row_buffer *buffer)
{
    g_free(buffer->times);
    g_free(buffer->mean);
    g_free(buffer->peak);
    g_free(buffer->shares);
    *buffer = (struct row_buffer){0};
}

size_t row_buffer_extend(struct row_buffer *buffer, size_t rows)
{
    size_t first = buffer->rows;
    buffer->rows += rows;
    size_t whole_tiles = (buffer->rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
    if (whole_tiles > buffer->capacity_rows) {
        buffer->capacity_rows = whole_tiles;
        buffer->times = g_renew(struct row_time, buffer->times, buffer->capacity_rows);
    }
    if (whole_tiles * buffer->bins > buffer->capacity_cells) {
        buffer->capacity_cells = whole_tiles * buffer->bins;
        buffer->mean = g_renew(uint16_t, buffer->mean, buffer->capacity_cells);
        buffer->peak = g_renew(uint16_t, buffer->peak, buffer->capacity_cells);
        buffer->shares = g_renew(uint8_t, buffer->shares, 2 * buffer->capacity_cells);
    }
    return first;
}

static struct row_time join_times(const struct row_buffer *buffer, const size_t *rows, size_t count)
{
    int64_t start_s = INT64_MAX, end_s = INT64_MIN;
    float observed_s = 0;
    for (size_t i = 0; i < count; i++) {
        const struct row_time *time = &buffer->times[rows[i]];
        start_s = MIN(start_s, time->start_s);
        end_s = MAX(end_s, row_time_end_s(time));
        observed_s += time->observed_s;
    }
    return (struct row_time){start_s, (uint32_t)(end_s - start_s), observed_s};
}

static void merge_means(const struct row_buffer *buffer, const size_t *rows, size_t count,
                        uint16_t *merged)
{
    const float *powers = dequantize_power_table();
    float sums[STRIP_BINS], weights[STRIP_BINS];
    size_t bins = buffer->bins;
    memset(sums, 0, bins * sizeof *sums);
    memset(weights, 0, bins * sizeof *weights);
    for (size_t i = 0; i < count; i++) {
        const uint16_t *levels = buffer->mean + rows[i] * bins;
        float weight = buffer->times[rows[i]].observed_s;
        for (size_t bin = 0; bin < bins; bin++)
            sums[bin] += weight * powers[levels[bin]];
        for (size_t bin = 0; bin < bins; bin++)
            weights[bin] += weight * (float)(levels[bin] != 0);
    }
    for (size_t bin = 0; bin < bins; bin++)
        merged[bin] = weights[bin] > 0 ? quantize_power(sums[bin] / weights[bin], 1) : 0;
}

static void merge_shares(const struct row_buffer *buffer, const size_t *rows, size_t count,
                         uint8_t *merged)
{
    size_t nodes = 2 * buffer->bins;
    if (count == 1) {
        memcpy(merged, buffer->shares + rows[0] * nodes, nodes);
        return;
    }
    float sums[2 * STRIP_BINS], weights[2 * STRIP_BINS];
    memset(sums, 0, nodes * sizeof *sums);
    memset(weights, 0, nodes * sizeof *weights);
    bool has_gaps = false;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *codes = buffer->shares + rows[i] * nodes;
        float weight = buffer->times[rows[i]].observed_s;
        has_gaps |= memchr(codes, SHARE_GAP, nodes) != NULL;
        for (size_t node = 0; node < nodes; node++) {
            sums[node] += weight * share_dequantize(codes[node]);
            weights[node] += weight * (float)(codes[node] != SHARE_GAP);
        }
    }
    for (size_t node = 0; node < nodes; node++)
        merged[node] = weights[node] > 0 ? share_quantize(sums[node] / weights[node]) : SHARE_GAP;
    /* A bin that was often missing may be busier, when it was there, than the windows around it. */
    if (has_gaps)
        shares_raise_windows(merged, buffer->bins);
}

static void add_merged_row(const struct row_buffer *buffer, const size_t *rows, size_t count,
                           struct row_buffer *merged)
{
    size_t bins = buffer->bins, row = row_buffer_extend(merged, 1);
    uint16_t *mean = merged->mean + row * bins, *peak = merged->peak + row * bins;
    merged->times[row] = join_times(buffer, rows, count);
    if (count == 1)
        memcpy(mean, buffer->mean + rows[0] * bins, bins * sizeof *mean);
    else
        merge_means(buffer, rows, count, mean);
    if (buffer->has_shares)
        merge_shares(buffer, rows, count, merged->shares + 2 * row * bins);

    memcpy(peak, buffer->peak + rows[0] * bins, bins * sizeof *peak);
    for (size_t i = 1; i < count; i++) {
        const uint16_t *levels = buffer->peak + rows[i] * bins;
        for (size_t bin = 0; bin < bins; bin++)
            peak[bin] = MAX(peak[bin], levels[bin]);
    }
}

void row_buffer_copy_row(const struct row_buffer *buffer, size_t row, struct row_buffer *to)
{
    add_merged_row(buffer, &row, 1, to);
}

static int compare_starts(const void *a, const void *b, void *context)
{
    const struct row_time *times = context;
    int64_t a_s = times[*(const size_t *)a].start_s, b_s = times[*(const size_t *)b].start_s;
    return (a_s > b_s) - (a_s < b_s);
}

void row_buffer_merge(const struct row_buffer *buffer, int64_t slot_s, struct row_buffer *merged)
{
    row_buffer_reset(merged, buffer->bins, buffer->bin_hz, buffer->has_shares);
    g_autofree size_t *order = g_new(size_t, buffer->rows + 1);
    for (size_t i = 0; i < buffer->rows; i++)
        order[i] = i;
    qsort_r(order, buffer->rows, sizeof *order, compare_starts, buffer->times);

    for (size_t first = 0, end = 0; first < buffer->rows; first = end) {
        int64_t slot = history_divide(buffer->times[order[first]].start_s, slot_s);
        while (end < buffer->rows &&
               history_divide(buffer->times[order[end]].start_s, slot_s) == slot)
            end++;
        add_merged_row(buffer, order + first, end - first, merged);
    }
}

static int compare_durations(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

uint32_t row_buffer_median_row_s(const struct row_buffer *buffer)
{
    g_autofree uint32_t *durations_s = g_new(uint32_t, buffer->rows);
    for (size_t i = 0; i < buffer->rows; i++)
        durations_s[i] = buffer->times[i].duration_s;
    qsort(durations_s, buffer->rows, sizeof *durations_s, compare_durations);
    return durations_s[buffer->rows / 2];
}

#include "features/history/store/row_buffer.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "features/history/store/quantize.h"

void sheet_reset(struct sheet *sheet, size_t bins)
{
    sheet->rows = 0;
    sheet->bins = bins;
}

void sheet_free(struct sheet *sheet)
{
    g_free(sheet->times);
    g_free(sheet->mean);
    g_free(sheet->peak);
    *sheet = (struct sheet){0};
}

size_t sheet_extend(struct sheet *sheet, size_t rows)
{
    size_t first = sheet->rows;
    sheet->rows += rows;
    size_t whole_tiles = (sheet->rows + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
    if (whole_tiles > sheet->room_rows) {
        sheet->room_rows = whole_tiles;
        sheet->times = g_renew(struct row_time, sheet->times, sheet->room_rows);
    }
    if (whole_tiles * sheet->bins > sheet->room_cells) {
        sheet->room_cells = whole_tiles * sheet->bins;
        sheet->mean = g_renew(uint16_t, sheet->mean, sheet->room_cells);
        sheet->peak = g_renew(uint16_t, sheet->peak, sheet->room_cells);
    }
    return first;
}

static struct row_time join_times(const struct sheet *sheet, const size_t *rows, size_t count)
{
    int64_t start_s = INT64_MAX, end_s = INT64_MIN;
    float observed_s = 0;
    for (size_t i = 0; i < count; i++) {
        const struct row_time *time = &sheet->times[rows[i]];
        start_s = MIN(start_s, time->start_s);
        end_s = MAX(end_s, row_time_end_s(time));
        observed_s += time->observed_s;
    }
    return (struct row_time){start_s, (uint32_t)(end_s - start_s), observed_s};
}

static void merge_means(const struct sheet *sheet, const size_t *rows, size_t count,
                        uint16_t *merged)
{
    const float *powers = code_powers();
    float sums[STRIP_BINS], weights[STRIP_BINS];
    size_t bins = sheet->bins;
    memset(sums, 0, bins * sizeof *sums);
    memset(weights, 0, bins * sizeof *weights);
    for (size_t i = 0; i < count; i++) {
        const uint16_t *codes = sheet->mean + rows[i] * bins;
        float weight = sheet->times[rows[i]].observed_s;
        for (size_t bin = 0; bin < bins; bin++)
            sums[bin] += weight * powers[codes[bin]];
        for (size_t bin = 0; bin < bins; bin++)
            weights[bin] += weight * (float)(codes[bin] != 0);
    }
    for (size_t bin = 0; bin < bins; bin++)
        merged[bin] = weights[bin] > 0 ? code_of_power(sums[bin] / weights[bin], 1) : 0;
}

static void add_merged_row(const struct sheet *sheet, const size_t *rows, size_t count,
                           struct sheet *merged)
{
    size_t bins = sheet->bins, row = sheet_extend(merged, 1);
    uint16_t *mean = merged->mean + row * bins, *peak = merged->peak + row * bins;
    merged->times[row] = join_times(sheet, rows, count);
    if (count == 1)
        memcpy(mean, sheet->mean + rows[0] * bins, bins * sizeof *mean);
    else
        merge_means(sheet, rows, count, mean);

    memcpy(peak, sheet->peak + rows[0] * bins, bins * sizeof *peak);
    for (size_t i = 1; i < count; i++) {
        const uint16_t *codes = sheet->peak + rows[i] * bins;
        for (size_t bin = 0; bin < bins; bin++)
            peak[bin] = MAX(peak[bin], codes[bin]);
    }
}

static int compare_starts(const void *a, const void *b, void *context)
{
    const struct row_time *times = context;
    int64_t a_s = times[*(const size_t *)a].start_s, b_s = times[*(const size_t *)b].start_s;
    return (a_s > b_s) - (a_s < b_s);
}

void sheet_merge(const struct sheet *sheet, int64_t slot_s, struct sheet *merged)
{
    sheet_reset(merged, sheet->bins);
    g_autofree size_t *order = g_new(size_t, sheet->rows + 1);
    for (size_t i = 0; i < sheet->rows; i++)
        order[i] = i;
    qsort_r(order, sheet->rows, sizeof *order, compare_starts, sheet->times);

    for (size_t first = 0, end = 0; first < sheet->rows; first = end) {
        int64_t slot = history_divide(sheet->times[order[first]].start_s, slot_s);
        while (end < sheet->rows &&
               history_divide(sheet->times[order[end]].start_s, slot_s) == slot)
            end++;
        add_merged_row(sheet, order + first, end - first, merged);
    }
}

static int compare_durations(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

uint32_t sheet_row_s(const struct sheet *sheet)
{
    g_autofree uint32_t *durations_s = g_new(uint32_t, sheet->rows);
    for (size_t i = 0; i < sheet->rows; i++)
        durations_s[i] = sheet->times[i].duration_s;
    qsort(durations_s, sheet->rows, sizeof *durations_s, compare_durations);
    return durations_s[sheet->rows / 2];
}

#include "features/history/store/row.h"

#include <string.h>

#include "features/history/store/quantize.h"
#include "features/history/store/shares.h"

enum {
    LIVE_STEP = 2 /* half a dB */
};

static size_t offset_of(uint32_t bins, unsigned zoom)
{
    size_t offset = 0;
    for (unsigned finer = 0; finer < zoom; finer++)
        offset += history_zoom_bins(bins, finer);
    return offset;
}

static size_t levels_per_trace(uint32_t bins)
{
    return offset_of(bins, history_zooms(bins));
}

static struct history_row *row_new(const struct history_grid *grid, const struct bins *bins,
                                   struct row_time time)
{
    size_t levels = levels_per_trace(bins->count);
    size_t nodes = grid->basis ? 2 * (size_t)bins->count : 0;
    struct history_row *row =
        g_atomic_rc_box_alloc(sizeof *row + 2 * levels * sizeof(uint16_t) + nodes);
    *row = (struct history_row){.grid = *grid, .time = time};
    row->mean = (uint16_t *)(row + 1);
    row->peak = row->mean + levels;
    row->shares = nodes ? (uint8_t *)(row->peak + levels) : NULL;
    row->grid.bins = *bins;
    row->grid.tier = history_tier_for(time.duration_s);
    return row;
}

static void merge_groups(const uint16_t *mean, const uint16_t *peak, uint32_t count, uint32_t group,
                         uint16_t *merged_mean, uint16_t *merged_peak)
{
    const float *powers = dequantize_power_table();
    for (uint32_t first = 0; first < count; first += group) {
        float sum = 0;
        unsigned present = 0;
        uint16_t highest = 0;
        for (uint32_t i = first; i < MIN(first + group, count); i++) {
            sum += powers[mean[i]];
            present += mean[i] != 0;
            highest = MAX(highest, peak[i]);
        }
        *merged_mean++ = present ? quantize_power(sum / (float)present, 1) : 0;
        *merged_peak++ = highest;
    }
}

/* Each zoom is merged from the finest, so that rounding errors do not add up. */
struct history_row *history_row_fill_zooms(struct history_row *row)
{
    uint32_t bins = row->grid.bins.count;
    for (unsigned zoom = 1; zoom < history_zooms(bins); zoom++)
        merge_groups(row->mean, row->peak, bins, 1U << (zoom * ZOOM_SHIFT),
                     row->mean + offset_of(bins, zoom), row->peak + offset_of(bins, zoom));
    return row;
}

static void quantize_trace(const struct bins_selection *selection, enum bins_merge merge,
                           const float *power, uint16_t *levels)
{
    g_autofree float *merged = selection->group > 1 ? g_new(float, selection->merged.count) : NULL;
    if (merged)
        bins_merge(selection, merge, power, merged);
    for (uint32_t i = 0; i < selection->merged.count; i++) {
        float value = merged ? merged[i] : power[i];
        levels[i] = isnan(value) ? 0 : quantize_power(value, LIVE_STEP);
    }
}

struct history_row *history_row_from_power(const struct history_grid *grid, struct row_time time,
                                           const float *mean, const float *peak)
{
    struct bins_selection selection = history_select_bins(&grid->bins);
    struct history_row *row = row_new(grid, &selection.merged, time);
    quantize_trace(&selection, MERGE_MEAN, mean, row->mean);
    quantize_trace(&selection, MERGE_MAX, peak, row->peak);
    for (uint32_t i = 0; i < selection.merged.count; i++)
        row->peak[i] = row->mean[i] ? row->peak[i] : 0;
    return history_row_fill_zooms(row);
}

struct history_row *history_row_from_db(const struct history_grid *grid, struct row_time time,
                                        const float *levels_db)
{
    struct bins_selection selection = history_select_bins(&grid->bins);
    struct history_row *row = row_new(grid, &selection.merged, time);
    uint32_t count = grid->bins.count;
    g_autofree uint16_t *unmerged = selection.group > 1 ? g_new(uint16_t, count) : NULL;
    uint16_t *levels = unmerged ? unmerged : row->mean;
    for (uint32_t i = 0; i < count; i++)
        levels[i] = isfinite(levels_db[i]) ? quantize_db(levels_db[i], 1) : 0;
    if (unmerged)
        merge_groups(levels, levels, count, selection.group, row->mean, row->peak);
    else
        memcpy(row->peak, row->mean, count * sizeof *levels);
    return history_row_fill_zooms(row);
}

static void mark_gaps(struct history_row *row)
{
    size_t bins = row->grid.bins.count, first_gap = 0;
    while (first_gap < bins && row->mean[first_gap])
        first_gap++;
    if (first_gap == bins)
        return;
    g_autofree float *present = g_new(float, 3 * bins);
    for (size_t i = 0; i < bins; i++)
        present[2 * i] = row->mean[i] != 0;
    shares_sum_windows(present, bins, present + 2 * bins);
    for (size_t node = 0; node < 2 * bins; node++)
        row->shares[node] = present[node] > 0 ? row->shares[node] : SHARE_GAP;
}

void history_row_set_shares(struct history_row *row, const float *busy_s, float judged_s)
{
    size_t bins = row->grid.bins.count;
    memset(row->shares, judged_s > 0 ? SHARE_IDLE : SHARE_GAP, 2 * bins);
    for (size_t node = 0; node < 2 * bins; node++)
        if (busy_s[node] > 0)
            row->shares[node] = share_quantize(busy_s[node] / judged_s);
    if (row->grid.basis == OCCUPANCY_TIMED)
        shares_reconcile(row->shares, bins);
    mark_gaps(row);
}

struct history_row *history_row_blank(const struct history_grid *grid, struct row_time time)
{
    struct history_row *row = row_new(grid, &grid->bins, time);
    memset(row->mean, 0, history_row_bytes(row) - sizeof *row);
    return row;
}

void history_row_set_strip(struct history_row *row, size_t first_bin,
                           const struct row_buffer *buffer, size_t index)
{
    size_t bins = buffer->bins;
    memcpy(row->mean + first_bin, buffer->mean + index * bins, bins * sizeof *row->mean);
    memcpy(row->peak + first_bin, buffer->peak + index * bins, bins * sizeof *row->peak);
    if (buffer->has_shares)
        memcpy(row->shares + 2 * first_bin, buffer->shares + 2 * index * bins, 2 * bins);
}

void history_row_append_strip(const struct history_row *row, int64_t strip,
                              struct row_buffer *buffer)
{
    size_t bins = buffer->bins, index = row_buffer_extend(buffer, 1);
    size_t offset = history_row_offset(row, (unsigned)(strip / STRIPS_PER_ZOOM)) +
                    (size_t)(strip % STRIPS_PER_ZOOM) * STRIP_BINS;
    buffer->times[index] = row->time;
    memcpy(buffer->mean + index * bins, row->mean + offset, bins * sizeof *row->mean);
    memcpy(buffer->peak + index * bins, row->peak + offset, bins * sizeof *row->peak);
    if (buffer->has_shares)
        memcpy(buffer->shares + 2 * index * bins, row->shares + 2 * offset, 2 * bins);
}

struct history_row *history_row_narrow(struct history_row *row, uint32_t max_bins)
{
    if (row->grid.bins.count <= max_bins)
        return history_row_ref(row);
    struct history_grid grid = row->grid;
    grid.basis = OCCUPANCY_NONE;
    struct bins_selection selection =
        bins_select(&grid.bins, (struct frequency_range){NAN, NAN}, max_bins);
    struct history_row *narrow = row_new(&grid, &selection.merged, row->time);
    merge_groups(row->mean, row->peak, grid.bins.count, selection.group, narrow->mean,
                 narrow->peak);
    return history_row_fill_zooms(narrow);
}

void *history_row_ref(void *row)
{
    return g_atomic_rc_box_acquire(row);
}

void history_row_unref(void *row)
{
    g_atomic_rc_box_release(row);
}

size_t history_row_bytes(const void *row)
{
    return g_atomic_rc_box_get_size((void *)row);
}

size_t history_row_offset(const struct history_row *row, unsigned zoom)
{
    return offset_of(row->grid.bins.count, zoom);
}

GPtrArray *history_rows_new(void)
{
    return g_ptr_array_new_with_free_func(history_row_unref);
}

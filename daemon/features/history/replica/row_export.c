#include "features/history/replica/row_export.h"

#include "features/history/replica/row_codec.h"

enum {
    USUAL_CELLS = 6 * 4096,   /* about 20 kB, which holds up a thin link only briefly */
    MAX_READ_CELLS = 8 << 20, /* before bins are merged */
};

/* A row whose strips are being put together. */
struct partial_row {
    const struct history_grid *grid;
    int tier;
    struct history_row *row;
};

static int compare_latest_first(const void *a, const void *b)
{
    const struct scan_part *first = a, *second = b;
    return (first->to_s < second->to_s) - (first->to_s > second->to_s);
}

static bool is_within(const struct row_time *time, struct row_period period)
{
    int64_t end_s = row_time_end_s(time);
    return time->observed_s > 0 && end_s > period.from_s && end_s <= period.to_s;
}

static uint32_t merged_bins(const struct history_grid *grid, const struct row_time *time,
                            uint32_t max_bins_per_s)
{
    return (uint32_t)MIN(grid->bins.count, (uint64_t)max_bins_per_s * time->duration_s);
}

struct row_size {
    int64_t end_s;
    uint32_t cells, read_cells;
};

static int compare_sizes(const void *a, const void *b)
{
    const struct row_size *first = a, *second = b;
    return (first->end_s < second->end_s) - (first->end_s > second->end_s);
}

/* Where the period must begin for its rows to fit. Rows that end together stay together. */
static int64_t start_that_fits(GArray *sizes, int64_t from_s)
{
    g_array_sort(sizes, compare_sizes);
    const struct row_size *rows = (const struct row_size *)sizes->data;
    size_t cells = 0, read_cells = 0;
    for (guint i = 0; i < sizes->len; i++) {
        cells += rows[i].cells;
        read_cells += rows[i].read_cells;
        if (rows[i].end_s < rows[0].end_s &&
            (cells > USUAL_CELLS || read_cells > MAX_READ_CELLS || i >= TILE_ROWS))
            return rows[i].end_s;
    }
    return from_s;
}

static void shorten(struct scan *scan, struct row_period *period, uint32_t max_bins_per_s)
{
    g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(struct row_size));
    for (guint i = 0; i < scan->parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        struct chunk chunk;
        if (part->to_s <= period->from_s || part->key.strip != 0 || part->grid->is_imported ||
            !scan_read_times(scan, part, &chunk))
            continue;
        for (const struct row_time *time = chunk.times; time < chunk.times + chunk.rows; time++) {
            struct row_size size = {row_time_end_s(time),
                                    merged_bins(part->grid, time, max_bins_per_s),
                                    part->grid->bins.count};
            if (is_within(time, *period))
                g_array_append_val(sizes, size);
        }
        period->from_s = start_that_fits(sizes, period->from_s);
    }
}

static struct history_row *find_or_add(GArray *rows, const struct scan_part *part,
                                       const struct row_time *time)
{
    for (guint i = 0; i < rows->len; i++) {
        const struct partial_row *each = &g_array_index(rows, struct partial_row, i);
        const struct row_time *known = &each->row->time;
        if (each->grid == part->grid && each->tier == part->key.tier &&
            known->start_s == time->start_s && known->observed_s == time->observed_s)
            return each->row;
    }
    struct partial_row added = {part->grid, part->key.tier, history_row_blank(part->grid, *time)};
    g_array_append_val(rows, added);
    return added.row;
}

static void read_part(struct scan *scan, const struct scan_part *part, struct row_period period,
                      GArray *rows)
{
    struct scan_strip strip = scan_strip_of(part, 0);
    struct chunk chunk;
    if (part->to_s <= period.from_s || strip.bins == 0 || part->grid->is_imported ||
        !scan_read_times(scan, part, &chunk))
        return;
    struct row_buffer buffer = {0};
    row_buffer_reset(&buffer, strip.bins, part->grid->bins.bin_hz, part->grid->basis);
    if (!part->row)
        chunk_append(scan->db, part->id, &buffer);
    for (size_t i = 0; i < buffer.rows; i++)
        if (is_within(&chunk.times[i], period))
            history_row_set_strip(find_or_add(rows, part, &chunk.times[i]), strip.first, &buffer,
                                  i);
    row_buffer_free(&buffer);
    if (part->row && is_within(&chunk.times[0], period)) {
        struct partial_row whole = {part->grid, part->key.tier, history_row_ref((void *)part->row)};
        g_array_append_val(rows, whole);
    }
}

GPtrArray *history_export_rows(const struct history_source *source, struct row_period *period,
                               uint32_t max_bins_per_s, struct error *err)
{
    struct scan scan;
    scan_open(&scan, source,
              (struct history_period){(double)period->from_s, (double)period->to_s, true},
              UINT32_MAX);
    g_array_sort(scan.parts, compare_latest_first);
    shorten(&scan, period, max_bins_per_s);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct partial_row));
    for (guint i = 0; i < scan.parts->len; i++)
        read_part(&scan, &g_array_index(scan.parts, struct scan_part, i), *period, found);

    g_autoptr(GPtrArray) rows = history_rows_new();
    size_t cells = 0;
    for (guint i = 0; i < found->len; i++) {
        struct history_row *row = g_array_index(found, struct partial_row, i).row;
        uint32_t bins = merged_bins(&row->grid, &row->time, max_bins_per_s);
        /* Only a second with dozens of retunes has more. */
        if ((cells += bins) <= ROW_CODEC_MAX_CELLS && rows->len < ROW_CODEC_MAX_ROWS)
            g_ptr_array_add(rows, history_row_narrow(row, bins));
        history_row_unref(row);
    }
    return scan_close(&scan, err) ? g_steal_pointer(&rows) : NULL;
}

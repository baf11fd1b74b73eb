#include "features/history/store/tunings.h"

static int compare_starts(const void *a, const void *b)
{
    const struct history_tuning *first = a, *second = b;
    int64_t later_s = first->from_s != second->from_s ? first->from_s - second->from_s
                                                      : first->to_s - second->to_s;
    return (later_s > 0) - (later_s < 0);
}

static int compare_grids(const void *a, const void *b)
{
    const struct history_tuning *first = a, *second = b;
    int order = history_grid_compare(&first->grid, &second->grid);
    return order ? order : compare_starts(a, b);
}

static void list_rows(struct scan *scan, const struct scan_part *part, GArray *rows)
{
    struct chunk chunk;
    if (part->key.strip != 0 || !scan_read_times(scan, part, &chunk))
        return;
    for (const struct row_time *time = chunk.times; time < chunk.times + chunk.rows; time++) {
        struct history_tuning row = {time->start_s, row_time_end_s(time), *part->grid};
        row.grid.tier = 0; /* a sweep that slows down is still one tuning */
        row.grid.run = 0;
        row.grid.basis = OCCUPANCY_NONE;
        if (time->observed_s > 0)
            g_array_append_val(rows, row);
    }
}

/* The times of a slow log jitter, so a gap counts only if half a row would fit in. */
static void join_rows(GArray *rows)
{
    g_array_sort(rows, compare_grids);
    struct history_tuning *tunings = (struct history_tuning *)rows->data;
    guint count = 0;
    for (guint i = 0; i < rows->len; i++) {
        struct history_tuning row = tunings[i], *last = count ? &tunings[count - 1] : NULL;
        if (last && history_grid_compare(&last->grid, &row.grid) == 0 &&
            2 * (row.from_s - last->to_s) < row.to_s - row.from_s)
            last->to_s = MAX(last->to_s, row.to_s);
        else
            tunings[count++] = row;
    }
    g_array_set_size(rows, count);
}

GArray *history_tunings_read(const struct history_source *source, struct history_period period,
                             struct error *err)
{
    g_autoptr(GArray) tunings = g_array_new(false, false, sizeof(struct history_tuning));
    struct scan scan;
    scan_open(&scan, source, period, HISTORY_MAX_TUNINGS);
    for (size_t i = 0; i < scan.parts->len; i++)
        list_rows(&scan, &g_array_index(scan.parts, struct scan_part, i), tunings);
    if (!scan_close(&scan, err))
        return NULL;
    join_rows(tunings);
    g_array_sort(tunings, compare_starts);
    if (tunings->len > HISTORY_MAX_TUNINGS)
        g_array_remove_range(tunings, 0, tunings->len - HISTORY_MAX_TUNINGS);
    return g_steal_pointer(&tunings);
}

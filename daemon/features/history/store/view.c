#include "features/history/store/view.h"

#include <math.h>

#include "base/iq.h"
#include "features/history/store/view_resampler.h"

enum {
    MIN_BINS = 1024 /* a view of few bins still reads a fine zoom, for accurate edges */
};

/* The range and the finest resolution of the stored data in view. */
struct extent {
    const struct history_grid *finest;
    double low_hz, high_hz; /* the outermost centres in range */
    int64_t row_s;          /* the shortest */
    int64_t phase_s;        /* a moment at which such a row starts */
    bool has_imports, has_gains;
};

static int64_t divide_up(int64_t value, int64_t divisor)
{
    return -history_divide(-value, divisor);
}

/* Slow rows, such as a log's, keep their own length and phase, so that each is returned unchanged.
 */
static void update_row_timing(struct extent *extent, const struct scan *scan,
                              const struct scan_part *part)
{
    int tier = MAX(scan->tier, part->key.tier);
    bool is_own = tier == part->grid->tier && part->row_s > 0;
    int64_t row_s = is_own ? part->row_s : history_tier_s[tier];
    if (extent->row_s == 0 || row_s < extent->row_s) {
        extent->row_s = row_s;
        extent->phase_s = is_own ? part->from_s : 0;
    }
}

struct bins_selection history_query_select(const struct history_query *query,
                                           const struct history_grid *grid)
{
    return query->is_dbm && isnan(grid->calibration_db)
               ? (struct bins_selection){0}
               : bins_select(&grid->bins, query->range, UINT32_MAX);
}

static struct extent find_extent(struct scan *scan, const struct history_query *query)
{
    struct extent extent = {.low_hz = INFINITY, .high_hz = -INFINITY};
    for (size_t i = 0; i < scan->parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        const struct history_grid *grid = part->grid;
        struct bins in_range = history_query_select(query, grid).merged;
        struct chunk chunk;
        if (part->key.strip != 0 || in_range.count == 0 || !scan_read_times(scan, part, &chunk))
            continue;
        if (!extent.finest || grid->bins.bin_hz <= extent.finest->bins.bin_hz)
            extent.finest = grid;
        extent.low_hz = fmin(extent.low_hz, in_range.start_hz);
        extent.high_hz =
            fmax(extent.high_hz, in_range.start_hz + (in_range.count - 1) * in_range.bin_hz);
        extent.has_imports |= grid->is_imported;
        extent.has_gains |= !isnan(grid->gain_db) || !isnan(grid->calibration_db);
        update_row_timing(&extent, scan, part);
    }
    if (extent.row_s == 0)
        extent.row_s = history_tier_s[scan->tier];
    return extent;
}

static void plan_rows(struct history_view *view, const struct scan *scan,
                      const struct extent *extent, uint32_t rows)
{
    view->from_s = extent->phase_s +
                   history_divide(scan->from_s - extent->phase_s, extent->row_s) * extent->row_s;
    int64_t stored_rows =
        scan->from_s < scan->to_s ? divide_up(scan->to_s - view->from_s, extent->row_s) : 0;
    int64_t group = MAX(divide_up(stored_rows, rows), 1);
    view->row_s = group * extent->row_s;
    view->rows = (uint32_t)divide_up(stored_rows, group);
}

/* The grid's coarsest zoom that has no fewer bins than `bins` in a span. */
static unsigned choose_zoom(const struct history_grid *grid, double span_hz, uint32_t bins)
{
    double grid_bins = round(span_hz / grid->bins.bin_hz);
    unsigned zoom = 0;
    while (zoom + 1 < history_zooms(grid->bins.count) &&
           ldexp(grid_bins, -(int)((zoom + 1) * ZOOM_SHIFT)) >= MAX(bins, MIN_BINS))
        zoom++;
    return zoom;
}

static double span_hz(const struct extent *extent)
{
    return extent->high_hz - extent->low_hz + extent->finest->bins.bin_hz;
}

/* The columns are whole bins of the finest grid's zoom, extended over the other grids. */
static void plan_bins(struct history_view *view, const struct extent *extent, uint32_t bins)
{
    if (!extent->finest)
        return;
    const struct bins *finest = &extent->finest->bins;
    double first = round((extent->low_hz - finest->start_hz) / finest->bin_hz);
    double end = round((extent->high_hz - finest->start_hz) / finest->bin_hz) + 1;
    double step = 1 << (choose_zoom(extent->finest, span_hz(extent), bins) * ZOOM_SHIFT);
    first = floor(first / step) * step;
    double group = ceil(ceil((end - first) / bins) / step) * step;
    view->bins = (struct bins){finest->start_hz + (first + (group - 1) / 2) * finest->bin_hz,
                               group * finest->bin_hz, (uint32_t)ceil((end - first) / group)};
    view->stop_hz = finest->start_hz + (end - 0.5) * finest->bin_hz;
}

/* Returns the bound on bins that it used. */
static uint32_t plan(struct history_view *view, const struct scan *scan,
                     const struct extent *extent, const struct history_query *query)
{
    view->unit = query->is_dbm ? "dBm" : history_unit(extent->has_imports);
    view->stored_row_s = extent->row_s;
    uint32_t rows = query->rows;
    if (query->spares_bins) {
        plan_bins(view, extent, (uint32_t)MIN(query->bins, query->cells));
        rows = (uint32_t)MIN(rows, query->cells / MAX(view->bins.count, 1));
    }
    plan_rows(view, scan, extent, rows);
    uint32_t bins = (uint32_t)MIN(query->bins, query->cells / MAX(view->rows, 1));
    plan_bins(view, extent, bins);
    return bins;
}

struct view_rows history_view_rows_of(const struct history_view *view, const struct row_time *time)
{
    double from = (double)(time->start_s - view->from_s) / (double)view->row_s;
    double to = (double)(row_time_end_s(time) - view->from_s) / (double)view->row_s;
    int64_t first = (int64_t)ceil(from - 0.5), end = (int64_t)ceil(to - 0.5);
    float weight_s = time->observed_s / (float)MAX(end - first, 1);
    if (first >= end)
        first = (int64_t)floor((from + to) / 2);
    /* It touches the period, so it shows even where its middle is outside. */
    first = CLAMP(first, 0, (int64_t)view->rows - 1);
    return (struct view_rows){(size_t)first, (size_t)CLAMP(end, first + 1, (int64_t)view->rows),
                              weight_s};
}

/* A majority vote on one row's gain, weighted by time. */
struct ballot {
    const struct history_grid *first, *leader;
    float lead_s;
    bool lacks_gain, lacks_calibration;
};

static void vote(struct ballot *ballot, const struct history_grid *grid, float weight_s)
{
    if (!ballot->first)
        ballot->first = ballot->leader = grid;
    ballot->lead_s +=
        same_or_unknown(grid->gain_db, ballot->leader->gain_db) ? weight_s : -weight_s;
    if (ballot->lead_s < 0) {
        ballot->leader = grid;
        ballot->lead_s = -ballot->lead_s;
    }
    /* One calibration serves the row only if all of them differ just as their gains do. */
    const struct history_grid *first = ballot->first;
    double gain_db =
        same_or_unknown(grid->gain_db, first->gain_db) ? 0 : grid->gain_db - first->gain_db;
    ballot->lacks_gain |= isnan(grid->gain_db);
    ballot->lacks_calibration |=
        !(fabs(grid->calibration_db - first->calibration_db + gain_db) < 0.01);
}

static void find_gains(struct history_view *view, struct scan *scan,
                       const struct history_query *query, bool has_gains)
{
    g_autofree struct ballot *ballots = g_new0(struct ballot, view->rows + 1);
    for (size_t i = 0; has_gains && view->rows > 0 && i < scan->parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        struct chunk chunk;
        if (part->key.strip != 0 || history_query_select(query, part->grid).count == 0 ||
            !scan_read_times(scan, part, &chunk))
            continue;
        for (const struct row_time *time = chunk.times; time < chunk.times + chunk.rows; time++) {
            struct view_rows rows = history_view_rows_of(view, time);
            for (size_t row = rows.first; time->observed_s > 0 && row < rows.end; row++)
                vote(&ballots[row], part->grid, rows.weight_s);
        }
    }
    view->gains = g_new(struct row_gain, view->rows);
    for (size_t row = 0; row < view->rows; row++) {
        const struct ballot *ballot = &ballots[row];
        view->gains[row] = (struct row_gain){
            !ballot->leader || ballot->lacks_gain ? NAN : (float)ballot->leader->gain_db,
            !ballot->leader || ballot->lacks_calibration ? NAN
                                                         : (float)ballot->leader->calibration_db};
    }
}

static void resample_part(struct view_resampler *resampler, struct scan *scan,
                          const struct scan_part *part, unsigned zoom, bool is_peak,
                          uint16_t *levels)
{
    const struct history_row *row = part->row;
    struct scan_strip strip = scan_strip_of(part, zoom);
    uint32_t bins = strip.bins;
    struct chunk chunk;
    if (!view_resampler_select(resampler, part->grid, zoom, strip.first, bins) ||
        !scan_read_times(scan, part, &chunk))
        return;
    if (row)
        view_resampler_add_row(resampler, chunk.times,
                               (is_peak ? row->peak : row->mean) + history_row_offset(row, zoom));
    else if (chunk_read_trace(scan->db, &chunk, is_peak, bins, levels))
        for (size_t i = 0; i < chunk.rows; i++)
            view_resampler_add_row(resampler, &chunk.times[i], levels + i * bins);
}

static void resample(struct history_view *view, struct scan *scan,
                     const struct history_query *query)
{
    struct extent extent = find_extent(scan, query);
    uint32_t bins = plan(view, scan, &extent, query);
    find_gains(view, scan, query, extent.has_gains);
    if (view->rows == 0 || !extent.finest)
        return;
    struct view_resampler *resampler = view_resampler_create(view, query);
    g_autofree uint16_t *levels = g_new(uint16_t, TILE_ROWS * STRIP_BINS);
    for (size_t i = 0; i < scan->parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        resample_part(resampler, scan, part, choose_zoom(part->grid, span_hz(&extent), bins),
                      query->trace == HISTORY_PEAK, levels);
    }
    view->levels_db = view_resampler_finish(resampler);
}

struct history_view history_view_resample(struct scan *scan, const struct history_query *query)
{
    struct history_view view = {0};
    resample(&view, scan, query);
    return view;
}

bool history_view_read(const struct history_source *source, const struct history_query *query,
                       struct history_view *view, struct error *err)
{
    struct scan scan;
    scan_open(&scan, source, query->period, query->rows);
    *view = history_view_resample(&scan, query);
    return scan_close(&scan, err);
}

void history_view_clear(struct history_view *view)
{
    g_clear_pointer(&view->levels_db, g_free);
    g_clear_pointer(&view->gains, g_free);
}

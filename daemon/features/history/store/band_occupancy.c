#include "features/history/store/band_occupancy.h"

#include <string.h>

#include "features/history/store/noise_threshold.h"
#include "features/history/store/occupancy_meter.h"
#include "features/history/store/quantize.h"
#include "features/history/store/shares.h"

/* A value with its weight in seconds. */
struct mean {
    double sum, weight;
};

/* Shares are summed for each grid, since a band's nodes may lie in several strips. */
struct grid_reader {
    struct scan *scan;
    const struct history_view *view;
    const struct history_grid *grid;
    uint32_t first, end; /* the band's bins, in `zoom` */
    unsigned zoom;
    GArray *terms;
    size_t columns;     /* one for each term, and a last one for the mean of the bins */
    struct mean **rows; /* for each row of the view, NULL until it has something */
    struct mean *row;   /* what one stored row adds, for a second */
};

static void add_row(struct grid_reader *reader, const struct row_time *time)
{
    struct view_rows rows = history_view_rows_of(reader->view, time);
    for (size_t i = rows.first; time->observed_s > 0 && i < rows.end; i++) {
        if (!reader->rows[i])
            reader->rows[i] = g_new0(struct mean, reader->columns);
        for (size_t column = 0; column < reader->columns; column++) {
            reader->rows[i][column].sum += rows.weight_s * reader->row[column].sum;
            reader->rows[i][column].weight += rows.weight_s * reader->row[column].weight;
        }
    }
}

static const struct share_term *term_at(const struct grid_reader *reader, size_t index)
{
    return &g_array_index(reader->terms, struct share_term, index);
}

/* ---- Rows that have shares ---- */

static void add_shares(struct grid_reader *reader, const struct row_time *time,
                       const uint8_t *codes, size_t first, size_t end)
{
    memset(reader->row, 0, reader->columns * sizeof *reader->row);
    for (size_t i = 0; i < reader->terms->len; i++) {
        size_t node = term_at(reader, i)->node;
        if (node >= 2 * first && node < 2 * end && codes[node - 2 * first] != SHARE_GAP)
            reader->row[i] = (struct mean){share_dequantize(codes[node - 2 * first]), 1};
    }
    struct mean *bins = &reader->row[reader->columns - 1];
    for (size_t bin = MAX(first, reader->first); bin < MIN(end, reader->end); bin++) {
        bins->sum += share_dequantize(codes[2 * (bin - first)]);
        bins->weight += codes[2 * (bin - first)] != SHARE_GAP;
    }
    add_row(reader, time);
}

static bool needs_bins(const struct grid_reader *reader, size_t first, size_t end)
{
    for (size_t i = 0; i < reader->terms->len; i++)
        if (term_at(reader, i)->node / 2 >= first && term_at(reader, i)->node / 2 < end)
            return true;
    return first < reader->end && end > reader->first;
}

static void read_shares(struct grid_reader *reader, const struct scan_part *part)
{
    struct scan_strip strip = scan_strip_of(part, 0);
    size_t end = strip.first + strip.bins;
    struct chunk chunk;
    if (!strip.bins || !needs_bins(reader, strip.first, end) ||
        !scan_read_times(reader->scan, part, &chunk))
        return;
    if (part->row) {
        add_shares(reader, chunk.times, part->row->shares, 0, end);
        return;
    }
    g_autofree uint8_t *codes = g_malloc(2 * chunk.rows * strip.bins);
    if (chunk_read_shares(reader->scan->db, &chunk, strip.bins, codes))
        for (size_t i = 0; i < chunk.rows; i++)
            add_shares(reader, &chunk.times[i], codes + 2 * i * strip.bins, strip.first, end);
}

/* ---- Rows of format 1, which have only levels ---- */

/* Marks the bins in which the trace is over the threshold of its own row. */
static void mark_busy(const uint16_t *levels, const struct bins *bins, size_t rows, bool *is_busy)
{
    struct scatter scatter = {0};
    for (size_t row = 0; row < rows; row++)
        scatter_add(&scatter, levels + row * bins->count, bins->count);
    struct noise_threshold_config config = {scatter_averages(&scatter),
                                            NOISE_THRESHOLD_SINGLE_DEVIATIONS, 1, NULL};
    float power[STRIP_BINS], excess[STRIP_BINS];
    for (size_t row = 0; row < rows; row++, levels += bins->count, is_busy += bins->count) {
        dequantize_powers(levels, bins->count, power);
        noise_threshold_apply(power, bins, config, excess, 1);
        for (size_t bin = 0; bin < bins->count; bin++)
            is_busy[bin] |= excess[bin] > 0;
    }
}

/* A cell counts whole if its mean or its peak shows a signal, which gives an upper bound. */
static void read_levels(struct grid_reader *reader, const struct scan_part *part)
{
    struct scan_strip strip = scan_strip_of(part, reader->zoom);
    size_t first = MAX(strip.first, reader->first),
           end = MIN(strip.first + strip.bins, reader->end);
    struct chunk chunk;
    if (part->row || first >= end || !scan_read_times(reader->scan, part, &chunk))
        return;
    struct bins bins = {0, ldexp(reader->grid->bins.bin_hz, (int)reader->zoom * ZOOM_SHIFT),
                        strip.bins};
    g_autofree uint16_t *levels = g_new(uint16_t, chunk.rows * strip.bins);
    g_autofree bool *is_busy = g_new0(bool, chunk.rows *strip.bins);
    for (int is_peak = 0; is_peak < 2; is_peak++) {
        if (!chunk_read_trace(reader->scan->db, &chunk, is_peak, strip.bins, levels))
            return;
        mark_busy(levels, &bins, chunk.rows, is_busy);
    }
    for (size_t row = 0; row < chunk.rows; row++) {
        struct mean cells = {0};
        for (size_t i = row * strip.bins + first - strip.first, n = first; n < end; n++, i++) {
            cells.sum += is_busy[i];
            cells.weight += levels[i] != 0;
        }
        /* The strips' busy times add up, and the first strip gives the time observed. */
        reader->row[0] = (struct mean){cells.sum > 0, first == reader->first && cells.weight > 0};
        reader->row[1] = cells;
        add_row(reader, &chunk.times[row]);
    }
}

/* ---- Grids ---- */

static void add_to_sums(const struct grid_reader *reader, const struct mean *row,
                        struct occupancy_sums *sums)
{
    size_t terms = reader->terms->len;
    g_autofree double *shares = g_new(double, terms);
    double observed_s = 0;
    for (size_t i = 0; i < terms; i++) {
        shares[i] = row[i].weight > 0 ? fmin(row[i].sum / row[i].weight, 1) : 0;
        if (term_at(reader, i)->role == SHARE_INSIDE)
            observed_s = fmax(observed_s, row[i].weight);
    }
    if (observed_s == 0 || row[terms].weight == 0)
        return;
    struct share_bounds bounds = shares_bound_band(reader->terms, shares);
    sums->observed_s += observed_s;
    sums->occupied_s += observed_s * fmin(row[terms].sum / row[terms].weight, bounds.lower);
    sums->busy_s += observed_s * bounds.lower;
    sums->most_busy_s += observed_s * fmin(bounds.upper, 1);
}

static unsigned doubts_of(const struct history_grid *grid, struct frequency_range range)
{
    const struct bins *bins = &grid->bins;
    bool is_part = range.start_hz < bins->start_hz - 1.5 * bins->bin_hz ||
                   range.stop_hz > bins->start_hz + (bins->count + 0.5) * bins->bin_hz;
    bool is_long = 1 / bins->bin_hz > OCCUPANCY_SHORTEST_BURST_S;
    /* The noise is found from the quietest quarter of the bins. */
    bool is_wide = range.stop_hz - range.start_hz > 0.75 * bins->count * bins->bin_hz;
    unsigned doubts = is_part ? DOUBT_PARTLY_TUNED : 0;
    if (grid->basis != OCCUPANCY_TIMED)
        return doubts | (grid->basis == OCCUPANCY_NONE ? DOUBT_OLD_ROWS : DOUBT_SAMPLED);
    return doubts | (is_long ? DOUBT_LONG_FFT : 0) | (is_wide && !is_part ? DOUBT_FILLS_TUNING : 0);
}

static void plan(struct grid_reader *reader, struct bins_selection band)
{
    const struct history_grid *grid = reader->grid;
    uint32_t end = band.first + band.count;
    while (!grid->basis && reader->zoom + 1 < history_zooms(grid->bins.count) &&
           history_zoom_bins(band.count, reader->zoom) > STRIP_BINS)
        reader->zoom++;
    reader->first = band.first >> (reader->zoom * ZOOM_SHIFT);
    reader->end = history_zoom_bins(end, reader->zoom);
    /* Levels give one share for the whole band, as if it were a row of one bin. */
    reader->terms = grid->basis ? shares_plan_band(band.first, end, grid->bins.count)
                                : shares_plan_band(0, 1, 1);
    reader->columns = reader->terms->len + 1;
}

/* The parts are all of one grid. Returns whether any was in view. */
static bool read_grid(struct grid_reader reader, struct bins_selection band,
                      const struct scan_part *parts, size_t count, struct occupancy_sums *sums)
{
    plan(&reader, band);
    reader.row = g_new(struct mean, reader.columns);
    for (size_t i = 0; i < count; i++)
        (reader.grid->basis ? read_shares : read_levels)(&reader, &parts[i]);
    bool has_any = false;
    for (size_t i = 0; i < reader.view->rows; i++) {
        if (reader.rows[i])
            add_to_sums(&reader, reader.rows[i], &sums[i]);
        has_any |= reader.rows[i] != NULL;
        g_clear_pointer(&reader.rows[i], g_free);
    }
    g_free(reader.row);
    g_array_unref(reader.terms);
    return has_any;
}

static int compare_grids(const void *a, const void *b)
{
    return history_grid_compare(((const struct scan_part *)a)->grid,
                                ((const struct scan_part *)b)->grid);
}

unsigned band_occupancy_measured(struct scan *scan, const struct history_view *view,
                                 const struct history_query *query, struct occupancy_sums *sums)
{
    g_autoptr(GArray) sorted = g_array_copy(scan->parts);
    g_array_sort(sorted, compare_grids);
    const struct scan_part *parts = (const struct scan_part *)sorted->data;
    g_autofree struct mean **rows = g_new0(struct mean *, view->rows);
    unsigned doubts = 0;
    for (size_t first = 0, end = 0; view->rows > 0 && first < sorted->len; first = end) {
        while (end < sorted->len && compare_grids(&parts[first], &parts[end]) == 0)
            end++;
        const struct history_grid *grid = parts[first].grid;
        struct bins_selection band = history_query_select(query, grid);
        if (band.count > 0 && read_grid((struct grid_reader){scan, view, grid, .rows = rows}, band,
                                        parts + first, end - first, sums))
            doubts |= doubts_of(grid, query->range);
    }
    double observed_s = 0, busy_s = 0, unknown_s = 0;
    for (size_t i = 0; i < view->rows; i++) {
        observed_s += sums[i].observed_s;
        busy_s += sums[i].busy_s;
        unknown_s += sums[i].most_busy_s - sums[i].busy_s;
    }
    return doubts |
           (unknown_s > fmax(0.1 * busy_s, 0.005 * observed_s) ? DOUBT_SEVERAL_CHANNELS : 0);
}

void band_occupancy_above(const struct history_view *cells, double threshold_db,
                          const struct history_view *view, struct occupancy_sums *sums)
{
    for (uint32_t row = 0; cells->levels_db && row < cells->rows; row++) {
        const float *levels_db = cells->levels_db + (size_t)row * cells->bins.count;
        double present = 0, busy = 0;
        for (uint32_t i = 0; i < cells->bins.count; i++) {
            present += !isnan(levels_db[i]);
            busy += levels_db[i] > threshold_db;
        }
        struct view_rows rows = history_view_rows_of(
            view, &(struct row_time){cells->from_s + row * cells->row_s, (uint32_t)cells->row_s,
                                     (float)cells->row_s});
        for (size_t i = rows.first; present > 0 && i < rows.end; i++) {
            sums[i].observed_s += rows.weight_s;
            sums[i].occupied_s += rows.weight_s * busy / present;
            sums[i].busy_s += rows.weight_s * (busy > 0);
        }
    }
}

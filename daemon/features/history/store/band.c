#include "features/history/store/band.h"

#include "features/history/store/quantize.h"

enum {
    CELL_ROWS = 2500, /* at least, where they are stored */
    CELL_BINS = 1024,
    MAX_CELLS = 1 << 20,
    MARGIN_DB = 6,
};

/* Low enough for a busy band, and above the roll-off at a dongle's edges. */
static const double noise_quantile = 0.25;

static double find_noise_db(const struct history_view *view)
{
    size_t histogram[QUANTIZE_LEVELS] = {0}, present = 0;
    for (size_t i = 0; i < (size_t)view->rows * view->bins.count; i++) {
        if (!isnan(view->levels_db[i])) {
            histogram[quantize_db(view->levels_db[i], 1)]++;
            present++;
        }
    }
    size_t level = 0;
    for (size_t below = 0; (double)below < noise_quantile * (double)present;)
        below += histogram[++level];
    return present ? dequantize_db((float)level) : NAN;
}

/* A signal may fill the band, so the noise is taken from a wider one around it. */
static bool find_threshold(const struct history_source *source, struct history_query query,
                           double *threshold_db, struct error *err)
{
    double around_hz = fmax(2 * (query.range.stop_hz - query.range.start_hz), 500e3);
    query.range.start_hz -= around_hz;
    query.range.stop_hz += around_hz;
    query.rows = CELL_ROWS / 2;
    struct history_view view;
    bool ok = history_view_read(source, &query, &view, err);
    *threshold_db = ok ? find_noise_db(&view) + MARGIN_DB : NAN;
    g_free(view.levels_db);
    return ok;
}

struct row_sums {
    double power;
    size_t power_rows, rows, busy_rows, cells, busy_cells;
    float peak_db;
};

static void add_power(struct row_sums *sums, const struct history_view *view,
                      const float *levels_db)
{
    const float ln_per_db = 0.230258509F;
    const struct bins *bins = &view->bins;
    double last_hz = view->stop_hz - (bins->start_hz + (bins->count - 1.5) * bins->bin_hz);
    bool has_any = false;
    for (uint32_t i = 0; i < bins->count; i++) {
        if (isnan(levels_db[i]))
            continue;
        sums->power +=
            expf(levels_db[i] * ln_per_db) * (i + 1 < bins->count ? bins->bin_hz : last_hz);
        has_any = true;
    }
    sums->power_rows += has_any;
}

static void add_peak(struct row_sums *sums, uint32_t bins, const float *levels_db)
{
    for (uint32_t i = 0; i < bins; i++)
        if (levels_db[i] > sums->peak_db)
            sums->peak_db = levels_db[i];
}

static void add_occupancy(struct row_sums *sums, uint32_t bins, const float *levels_db,
                          double threshold_db)
{
    size_t cells = 0, busy_cells = 0;
    for (uint32_t i = 0; i < bins; i++) {
        cells += !isnan(levels_db[i]);
        busy_cells += levels_db[i] > threshold_db;
    }
    sums->cells += cells;
    sums->busy_cells += busy_cells;
    sums->rows += cells > 0;
    sums->busy_rows += busy_cells > 0;
}

static void set_rows(struct history_band *band, const struct history_view *view, uint32_t rows)
{
    uint32_t group = MAX((view->rows + rows - 1) / MAX(rows, 1), 1);
    band->from_s = view->from_s;
    band->resolution_s = view->row_s;
    band->row_s = group * view->row_s;
    band->count = (view->rows + group - 1) / group;
    band->has_imports = view->has_imports;
}

/* Rows are placed by their time, since more may have been stored from one view to the next. */
static void add_view(const struct history_band *band, struct row_sums *sums,
                     const struct history_view *view, enum history_trace trace, bool is_thresholded)
{
    for (uint32_t row = 0; view->levels_db && row < view->rows; row++) {
        int64_t middle_s = view->from_s + row * view->row_s + view->row_s / 2;
        int64_t index = history_divide(middle_s - band->from_s, band->row_s);
        if (index < 0 || index >= band->count)
            continue;
        const float *levels_db = view->levels_db + (size_t)row * view->bins.count;
        if (trace == HISTORY_DENSITY)
            add_power(&sums[index], view, levels_db);
        if (trace == HISTORY_PEAK)
            add_peak(&sums[index], view->bins.count, levels_db);
        if (is_thresholded)
            add_occupancy(&sums[index], view->bins.count, levels_db, band->threshold_db);
    }
}

static struct history_band_row finish_row(const struct row_sums *sums)
{
    if (sums->power_rows == 0 || sums->rows == 0 || isinf(sums->peak_db))
        return (struct history_band_row){NAN, NAN, NAN, NAN};
    return (struct history_band_row){(float)level_dbfs(sums->power / (double)sums->power_rows),
                                     sums->peak_db, (float)sums->busy_cells / (float)sums->cells,
                                     (float)sums->busy_rows / (float)sums->rows};
}

bool history_band_read(const struct history_source *source, const struct history_query *query,
                       double threshold_db, struct history_band *band, struct error *err)
{
    *band = (struct history_band){.threshold_db = threshold_db};
    struct history_query cells = {.period = query->period,
                                  .range = query->range,
                                  .trace = query->trace,
                                  .rows = MAX(query->rows, CELL_ROWS),
                                  .bins = CELL_BINS,
                                  .cells = MAX_CELLS};
    if (isnan(threshold_db) && !find_threshold(source, cells, &band->threshold_db, err))
        return false;

    g_autofree struct row_sums *sums = g_new0(struct row_sums, query->rows);
    for (uint32_t i = 0; i < query->rows; i++)
        sums[i].peak_db = -INFINITY;
    const enum history_trace traces[] = {HISTORY_DENSITY, HISTORY_PEAK, HISTORY_MEAN};
    for (size_t i = 0; i < (query->trace == HISTORY_MEAN ? 3U : 2U); i++) {
        struct history_view view;
        cells.trace = traces[i];
        if (!history_view_read(source, &cells, &view, err))
            return false;
        if (i == 0)
            set_rows(band, &view, query->rows);
        add_view(band, sums, &view, cells.trace, cells.trace == query->trace);
        g_free(view.levels_db);
    }
    band->rows = g_new(struct history_band_row, band->count);
    for (uint32_t i = 0; i < band->count; i++)
        band->rows[i] = finish_row(&sums[i]);
    return true;
}

#include "features/history/store/band.h"

#include "base/iq.h"
#include "features/history/store/band_occupancy.h"
#include "features/history/store/noise_threshold.h"
#include "features/history/store/quantize.h"

enum {
    CELL_ROWS = 2500, /* at least, where they are stored */
    CELL_BINS = 1024,
    MAX_CELLS = 1 << 20,
    NOISE_ROWS = 250,
    NOISE_BINS = 256,
};

/* Low enough for a busy band, and above the roll-off at a dongle's edges. */
static const double noise_quantile = 0.25;

static double find_noise_db(const float *levels_db, size_t count)
{
    size_t histogram[QUANTIZE_LEVELS] = {0}, present = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(levels_db[i])) {
            histogram[quantize_db(levels_db[i], 1)]++;
            present++;
        }
    }
    size_t level = 0;
    for (size_t below = 0; (double)below < noise_quantile * (double)present;)
        below += histogram[++level];
    return present ? dequantize_db((float)level) : NAN;
}

/* Each moment had a threshold of its own, which is not stored. This one stands for them all. */
static double find_typical_threshold_db(struct scan *scan, struct history_query query)
{
    double around_hz = fmax(2 * (query.range.stop_hz - query.range.start_hz), 500e3);
    query.range.start_hz -= around_hz;
    query.range.stop_hz += around_hz;
    query.rows = NOISE_ROWS;
    query.trace = HISTORY_MEAN;
    g_auto(HistoryView) view = history_view_resample(scan, &query);
    return find_noise_db(view.levels_db, (size_t)view.rows * view.bins.count) +
           NOISE_THRESHOLD_MIN_MARGIN_DB;
}

/* By density, which a change of FFT leaves alone. */
static double find_noise_rise_db(struct scan *scan, struct history_query query)
{
    const double around_hz = 2.4e6;
    query.range.start_hz -= around_hz;
    query.range.stop_hz += around_hz;
    query.rows = NOISE_ROWS;
    query.bins = NOISE_BINS;
    query.trace = HISTORY_DENSITY;
    g_auto(HistoryView) view = history_view_resample(scan, &query);
    g_autofree double *noises_db = g_new(double, view.rows);
    double rise_db = NAN;
    for (size_t i = 0; view.levels_db && i < view.rows; i++) {
        noises_db[i] = find_noise_db(view.levels_db + i * view.bins.count, view.bins.count);
        for (size_t j = 0; j <= i; j++)
            if (same_or_unknown(view.gains[i].gain_db, view.gains[j].gain_db))
                rise_db = fmax(rise_db, fabs(noises_db[i] - noises_db[j]));
    }
    return rise_db;
}

static float find_power_db(const struct history_view *density, size_t row)
{
    const float ln_per_db = 0.230258509F;
    const struct bins *bins = &density->bins;
    double last_hz = density->stop_hz - (bins->start_hz + (bins->count - 1.5) * bins->bin_hz);
    double power = 0;
    for (uint32_t i = 0; i < bins->count; i++) {
        float level_db = density->levels_db[row * bins->count + i];
        if (!isnan(level_db))
            power += expf(level_db * ln_per_db) * (i + 1 < bins->count ? bins->bin_hz : last_hz);
    }
    return power > 0 ? (float)level_dbfs(power) : NAN;
}

static void read_band(struct scan *scan, struct history_query query, struct history_band *band)
{
    enum history_trace trace = query.trace;
    query.trace = HISTORY_DENSITY;
    g_auto(HistoryView) density = history_view_resample(scan, &query);
    query.trace = HISTORY_PEAK;
    g_auto(HistoryView) peak = history_view_resample(scan, &query);
    *band = (struct history_band){density.from_s,      density.row_s, density.stored_row_s,
                                  band->threshold_db,  density.unit,  .count = density.rows,
                                  .noise_rise_db = NAN};

    g_autofree struct occupancy_sums *sums = g_new0(struct occupancy_sums, density.rows + 1);
    if (isnan(band->threshold_db)) {
        band->doubts = band_occupancy_measured(scan, &density, &query, sums);
        band->threshold_db = find_typical_threshold_db(scan, query);
        band->noise_rise_db = find_noise_rise_db(scan, query);
    } else {
        query.trace = trace;
        query.rows = MAX(query.rows, CELL_ROWS);
        g_auto(HistoryView) cells = history_view_resample(scan, &query);
        band_occupancy_above(&cells, band->threshold_db, &density, sums);
        band->resolution_s = cells.row_s;
        band->doubts = trace == HISTORY_PEAK ? DOUBT_PEAK_THRESHOLD : DOUBT_MEAN_THRESHOLD;
    }

    band->rows = g_new(struct history_band_row, band->count);
    for (size_t i = 0; i < band->count; i++) {
        double observed_s = sums[i].observed_s > 0 ? sums[i].observed_s : NAN;
        band->rows[i] = (struct history_band_row){find_power_db(&density, i),
                                                  NAN,
                                                  (float)(sums[i].occupied_s / observed_s),
                                                  (float)(sums[i].busy_s / observed_s),
                                                  (float)observed_s,
                                                  density.gains[i]};
        if (isnan(observed_s)) /* not even a part was judged */
            band->rows[i].power_db = NAN;
        for (size_t bin = 0; !isnan(observed_s) && bin < peak.bins.count; bin++)
            band->rows[i].peak_db =
                fmaxf(band->rows[i].peak_db, peak.levels_db[i * peak.bins.count + bin]);
    }
}

bool history_band_read(const struct history_source *source, const struct history_query *query,
                       double threshold_db, struct history_band *band, struct error *err)
{
    *band = (struct history_band){.threshold_db = threshold_db};
    struct history_query cells = *query;
    cells.bins = CELL_BINS;
    cells.cells = MAX_CELLS;
    struct scan scan;
    scan_open(&scan, source, query->period, MAX(query->rows, CELL_ROWS));
    read_band(&scan, cells, band);
    if (scan_close(&scan, err))
        return true;
    g_clear_pointer(&band->rows, g_free);
    return false;
}

const char *band_bound_name(unsigned doubts)
{
    static const char *const names[] = {NULL, "lower", "upper", "approximate"};
    return names[((doubts & DOUBTS_TOO_LOW) != 0) + 2 * ((doubts & DOUBTS_TOO_HIGH) != 0)];
}

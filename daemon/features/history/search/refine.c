#include "features/history/search/refine.h"

#include <math.h>

#include "base/select.h"
#include "features/history/store/band_occupancy.h"

struct point {
    double start_s, duration_s;
    float power, peak_db;
};

struct series {
    GArray *points;
    uint32_t columns;
};

static void add_row(void *context, const struct search_row *row)
{
    struct series *series = context;
    struct point point = {row->start_s, row->duration_s, 0, -INFINITY};
    for (uint32_t i = 0; i < series->columns; i++) {
        point.power += isnan(row->levels_db[i]) ? 0 : expf(row->levels_db[i] * 0.2302585F);
        point.peak_db = fmaxf(point.peak_db, row->levels_db[i]);
    }
    point.power /= (float)series->columns;
    if (point.power > 0)
        g_array_append_val(series->points, point);
}

struct stretch {
    size_t first, end;
    float power;
};

/* The stretch whose sum over `middle` is greatest. */
static struct stretch find_stretch(const struct point *points, size_t count, float middle)
{
    struct stretch best = {0};
    double best_sum = 0, sum = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        first = sum > 0 ? first : i;
        sum = fmax(sum, 0) + points[i].power - middle;
        if (sum > best_sum) {
            best_sum = sum;
            best = (struct stretch){first, i + 1, middle + (float)(sum / (double)(i + 1 - first))};
        }
    }
    return best;
}

static void fit(const GArray *series, struct episode *episode)
{
    const struct point *points = (const struct point *)series->data;
    g_autofree float *powers = g_new(float, series->len + 1);
    struct stretch on = {0};
    for (guint i = 0; i < series->len; i++) {
        powers[i] = points[i].power;
        on.power = fmaxf(on.power, points[i].power);
    }
    float off = select_quantile(powers, series->len, 0.25);
    for (int round = 0; round < 3; round++)
        on = find_stretch(points, series->len, off + (on.power - off) * 0.4F);
    if (on.end == 0 || points[on.first].duration_s > episode->row_s / 2)
        return;
    episode->time_s = points[on.first].start_s;
    episode->duration_s =
        points[on.end - 1].start_s + points[on.end - 1].duration_s - episode->time_s;
    episode->row_s = (float)points[on.first].duration_s;
    episode->is_bound = on.end - on.first <= 2;
    for (size_t i = on.first; i < on.end; i++)
        episode->peak_db = fmaxf(episode->peak_db, points[i].peak_db);
    float more_db = fmaxf(10 * log10f(on.power / off) - episode->rise_db, 0);
    episode->rise_db += more_db;
    episode->level_db += more_db;
}

static bool read_finer_rows(const struct history_source *source, const struct search_setup *setup,
                            struct episode *episode, struct error *err)
{
    double margin_s = episode->row_s / 2;
    struct history_period period = {episode->time_s - margin_s,
                                    episode->time_s + episode->duration_s + margin_s, false};
    struct row_reader reader;
    row_reader_open(&reader, source, setup, period, episode->strongest_band, 0, ZOOM_MAX_BINS);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct point));
    row_reader_each(&reader, add_row, &(struct series){points, reader.columns.count});
    fit(points, episode);
    return row_reader_close(&reader, err);
}

/* Occupancy misses what is weak or fills the tuning. It is believed only if the level that follows
 * from it is one that the stored peaks reach. */
static bool read_occupancy(const struct history_source *source, struct episode *episode,
                           struct error *err)
{
    double half_hz = episode->bin_hz / 2;
    struct history_query query = {
        .period = {episode->time_s, episode->time_s + episode->duration_s, true},
        .range = {episode->strongest_hz - half_hz, episode->strongest_hz + half_hz},
        .trace = HISTORY_PEAK,
        .rows = 1,
        .bins = 1,
        .cells = 1};
    struct scan scan;
    scan_open(&scan, source, query.period, query.rows);
    g_auto(HistoryView) view = history_view_resample(&scan, &query);
    struct occupancy_sums sums = {0};
    if (view.levels_db &&
        !(band_occupancy_measured(&scan, &view, &query, &sums) & DOUBT_OLD_ROWS) &&
        sums.busy_s > 0) {
        double share = sums.busy_s / sums.observed_s;
        float usual_db = episode->level_db - episode->rise_db;
        /* The episode's own rise is a mean of decibels, which is low if two rows share a burst. */
        query.trace = HISTORY_MEAN;
        g_auto(HistoryView) mean = history_view_resample(&scan, &query);
        float spread_db =
            fmaxf(episode->rise_db, mean.levels_db ? mean.levels_db[0] - usual_db : 0);
        float rise_db = (float)(10 * log10(1 + (pow(10, spread_db / 10) - 1) / share));
        if (usual_db + rise_db < view.levels_db[0] + 1) {
            episode->time_s += episode->duration_s * (1 - share) / 2;
            episode->duration_s *= share;
            episode->rise_db = rise_db;
            episode->level_db = usual_db + rise_db;
            episode->peak_db = fmaxf(episode->peak_db, episode->level_db);
            episode->is_bound = false;
        }
    }
    return scan_close(&scan, err);
}

bool episode_refine(const struct history_source *source, const struct search_setup *setup,
                    struct episode *episode, struct error *err)
{
    return read_finer_rows(source, setup, episode, err) &&
           (!episode->is_bound || read_occupancy(source, episode, err));
}

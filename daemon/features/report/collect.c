#include "features/report/report.h"

#include <math.h>

#include "base/iq.h"
#include "base/quantity.h"
#include "features/history/store/band_occupancy.h"
#include "features/notes/store.h"
#include "features/report/calendar.h"

enum {
    DAY_S = 86400,
    WATCHED_ROWS = 20000,
    WATERFALL_ROWS = 720,
    WATERFALL_BINS = 1024,
    POWER_ROWS = 700,
    USUAL_CHANNELS = 32, /* at most, where no width is asked for */
};

/* ---- The band and the period ---- */

static struct frequency_range band_of(const struct history_grid *grid)
{
    double start_hz = grid->bins.start_hz - grid->bins.bin_hz / 2;
    return (struct frequency_range){start_hz, start_hz + grid->bins.count * grid->bins.bin_hz};
}

/* An end that was not given, or that lies over a year from any data, is that of the data. */
static bool settle_extent(const struct report_request *request, const GArray *setups,
                          struct report *report, struct error *err)
{
    const double year_s = 366.0 * DAY_S;
    struct interval stored = {NAN, NAN};
    struct frequency_range band = {NAN, NAN};
    for (guint i = 0; i < setups->len; i++) {
        const struct search_setup *setup = &g_array_index(setups, struct search_setup, i);
        stored =
            (struct interval){fmin(stored.from_s, setup->from_s), fmax(stored.to_s, setup->to_s)};
        band.start_hz = fmin(band.start_hz, band_of(&setup->grid).start_hz);
        band.stop_hz = fmax(band.stop_hz, band_of(&setup->grid).stop_hz);
    }
    if (setups->len == 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "the history has nothing of that band and period; GET tunings says what "
                         "it has");
    struct history_period asked = request->period;
    report->period.from_s = asked.from_s > stored.from_s - year_s ? asked.from_s : stored.from_s;
    report->period.to_s = asked.to_s < stored.to_s + year_s
                              ? fmin(asked.to_s, fmax(report->made_s, stored.to_s))
                              : stored.to_s;
    report->band = (struct frequency_range){
        isnan(request->range.start_hz) ? band.start_hz : request->range.start_hz,
        isnan(request->range.stop_hz) ? band.stop_hz : request->range.stop_hz};
    return report->period.to_s - report->period.from_s <= (double)REPORT_MAX_DAYS * DAY_S ||
           error_set(err, ERROR_INVALID, "a report covers at most %d days; give from and to",
                     REPORT_MAX_DAYS);
}

static struct history_period period_of(const struct report *report)
{
    return (struct history_period){report->period.from_s, report->period.to_s, true};
}

static bool read_tunings(const struct history_source *source, struct report *report,
                         struct error *err)
{
    report->tunings = history_tunings_read(source, period_of(report), err);
    for (guint i = report->tunings ? report->tunings->len : 0; i-- > 0;) {
        const struct history_grid *grid =
            &g_array_index(report->tunings, struct history_tuning, i).grid;
        if (bins_select(&grid->bins, report->band, UINT32_MAX).count == 0)
            g_array_remove_index(report->tunings, i);
    }
    return report->tunings != NULL;
}

/* Returns the time observed. The times of a log jitter, so less than a row is no gap. */
static double add_watched(struct report *report, const struct history_grid *grid,
                          const struct chunk *chunk)
{
    double observed_s = 0, jitter_s = (double)history_tier_s[grid->tier] * 0.9;
    struct interval *last = NULL;
    for (const struct row_time *time = chunk->times; time < chunk->times + chunk->rows; time++) {
        struct interval row = {fmax((double)time->start_s, report->period.from_s),
                               fmin((double)row_time_end_s(time), report->period.to_s)};
        if (time->observed_s == 0 || row.from_s >= row.to_s)
            continue;
        observed_s += time->observed_s * (row.to_s - row.from_s) / time->duration_s;
        if (last && row.from_s <= last->to_s + jitter_s) {
            last->to_s = fmax(last->to_s, row.to_s);
        } else {
            g_array_append_val(report->watched, row);
            last = &g_array_index(report->watched, struct interval, report->watched->len - 1);
        }
    }
    return observed_s;
}

static bool covers_band(const struct report *report, const struct history_grid *grid)
{
    struct frequency_range tuned = band_of(grid), band = report->band;
    return fmin(tuned.stop_hz, band.stop_hz) - fmax(tuned.start_hz, band.start_hz) >=
           0.9 * (band.stop_hz - band.start_hz);
}

static bool read_watched(const struct history_source *source, struct report *report,
                         struct error *err)
{
    double observed_s = 0, jitter_s = INFINITY;
    struct scan scan;
    report->watched = g_array_new(false, false, sizeof(struct interval));
    scan_open(&scan, source, period_of(report), WATCHED_ROWS);
    for (guint i = 0; i < scan.parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan.parts, struct scan_part, i);
        struct chunk chunk;
        if (part->key.strip != 0 ||
            bins_select(&part->grid->bins, report->band, UINT32_MAX).count == 0 ||
            !scan_read_times(&scan, part, &chunk))
            continue;
        double added_s = add_watched(report, part->grid, &chunk);
        observed_s += added_s;
        report->partly_watched_s += covers_band(report, part->grid) ? 0 : added_s;
        jitter_s = fmin(jitter_s, (double)history_tier_s[part->grid->tier] * 0.9);
    }
    intervals_join(report->watched, jitter_s);
    double watched_s = 0;
    for (guint i = 0; i < report->watched->len; i++) {
        const struct interval *each = &g_array_index(report->watched, struct interval, i);
        watched_s += each->to_s - each->from_s;
    }
    report->partly_watched_s = fmin(report->partly_watched_s, watched_s);
    report->brief_gaps_s =
        watched_s - observed_s > 0.01 * watched_s + 2 ? watched_s - observed_s : 0;
    return scan_close(&scan, err);
}

/* ---- Episodes ---- */

static bool cut_episode(const struct report *report, struct episode *episode)
{
    double from_s = fmax(episode->time_s, report->period.from_s);
    double to_s = fmin(episode->time_s + episode->duration_s, report->period.to_s);
    bool is_wanted = from_s < to_s && episode->duration_s >= report->min_duration_s &&
                     episode->rise_db >= report->min_rise_db;
    episode->is_cut |= to_s - from_s < episode->duration_s - 0.5;
    episode->time_s = from_s;
    episode->duration_s = to_s - from_s;
    episode->start_hz = fmax(episode->start_hz, report->band.start_hz);
    episode->stop_hz = fmin(episode->stop_hz, report->band.stop_hz);
    return is_wanted;
}

/* With some time on either side, so that an episode which fills the period still stands out. */
static bool find_episodes(const struct history_source *source, struct report *report,
                          struct error *err)
{
    double span_s = report->period.to_s - report->period.from_s;
    double around_s = CLAMP(span_s, 1200, DAY_S / 2.0);
    struct search_query query = {
        {report->period.from_s - around_s, report->period.to_s + around_s, false},
        report->band,
        fmin(15, span_s / 1000),
        ZOOM_MAX_BINS,
        NULL};
    if (!history_search(source, &query, &report->found, err))
        return false;
    GArray *episodes = report->found.episodes, *steps = report->found.steps;
    guint kept = 0;
    for (guint i = 0; i < episodes->len; i++) {
        struct episode episode = g_array_index(episodes, struct episode, i);
        if (cut_episode(report, &episode))
            g_array_index(episodes, struct episode, kept++) = episode;
    }
    g_array_set_size(episodes, kept);
    for (guint i = steps->len; i-- > 0;) {
        struct level_step step = g_array_index(steps, struct level_step, i);
        if (step.time_s < report->period.from_s || step.time_s > report->period.to_s ||
            fabs(step.step_db) < EPISODE_MIN_RISE_DB)
            g_array_remove_index(steps, i);
    }
    return true;
}

/* ---- Channels ---- */

/* The narrowest usual width that gives few enough channels, each of several bins. */
static double choose_channel_hz(const struct report *report)
{
    static const double usual_hz[] = {5e3, 12.5e3, 25e3, 50e3};
    double least_hz = fmax((report->band.stop_hz - report->band.start_hz) / USUAL_CHANNELS,
                           2 * report->waterfall.bins.bin_hz);
    for (size_t i = 0; least_hz > 2e3 && i < G_N_ELEMENTS(usual_hz); i++)
        if (usual_hz[i] >= least_hz)
            return usual_hz[i];
    double decade = pow(10, floor(log10(least_hz))), digit = least_hz / decade;
    return decade * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static double find_peak_db(const struct history_view *view, struct frequency_range band)
{
    struct bins_selection columns = bins_select(&view->bins, band, UINT32_MAX);
    float peak_db = NAN;
    for (size_t row = 0; view->levels_db && row < view->rows; row++)
        for (size_t i = columns.first; i < columns.first + columns.count; i++)
            peak_db = fmaxf(peak_db, view->levels_db[row * view->bins.count + i]);
    return peak_db;
}

static struct report_channel measure_channel(struct scan *scan, const struct report *report,
                                             struct frequency_range band)
{
    struct history_view whole = {scan->from_s, MAX(scan->to_s - scan->from_s, 1), .rows = 1};
    struct occupancy_sums sums = {0};
    unsigned doubts =
        band_occupancy_measured(scan, &whole, &(struct history_query){.range = band}, &sums);
    return (struct report_channel){band, sums.observed_s > 0 ? sums.busy_s / sums.observed_s : NAN,
                                   doubts, find_peak_db(&report->waterfall, band)};
}

/* Channels of a given width begin at a given start_hz. Any others are centred on its multiples. */
static bool measure_channels(const struct history_source *source,
                             const struct report_request *request, struct report *report,
                             struct error *err)
{
    struct frequency_range band = report->band;
    bool is_given = !isnan(request->channel_hz);
    double width_hz = is_given ? request->channel_hz : choose_channel_hz(report);
    double first_hz = is_given && !isnan(request->range.start_hz)
                          ? band.start_hz
                          : (round(band.start_hz / width_hz) - 0.5) * width_hz;
    double count = ceil((band.stop_hz - first_hz) / width_hz - 1e-6);
    if (count > REPORT_MAX_CHANNELS)
        return error_set(err, ERROR_INVALID,
                         "channel_hz: %s gives %.0f channels, and a report has at most %d",
                         quantity_format(width_hz, "Hz").text, count, REPORT_MAX_CHANNELS);
    struct scan scan;
    scan_open(&scan, source, period_of(report), 0);
    report->channels = g_array_new(false, false, sizeof(struct report_channel));
    for (int i = 0; i < count; i++) {
        struct frequency_range part = {fmax(first_hz + i * width_hz, band.start_hz),
                                       fmin(first_hz + (i + 1) * width_hz, band.stop_hz)};
        if (part.stop_hz - part.start_hz < width_hz / 16 && count > 1)
            continue;
        struct report_channel channel = measure_channel(&scan, report, part);
        g_array_append_val(report->channels, channel);
    }
    return scan_close(&scan, err);
}

/* ---- The whole ---- */

static bool read_pictures(const struct history_source *source, struct report *report,
                          struct error *err)
{
    struct history_query query = {period_of(report), report->band,   HISTORY_PEAK,
                                  WATERFALL_ROWS,    WATERFALL_BINS, .cells = 1 << 20};
    if (!history_view_read(source, &query, &report->waterfall, err))
        return false;
    report->unit = report->waterfall.unit;
    query.rows = POWER_ROWS;
    struct note_filter filter = {report->period.from_s, report->period.to_s, report->band.start_hz,
                                 report->band.stop_hz};
    report->notes = notes_read(source->folder, filter, err);
    return report->notes && history_band_read(source, &query, NAN, &report->power, err);
}

bool report_collect(const struct history_source *source, const struct report_request *request,
                    struct report *report, struct error *err)
{
    report->min_rise_db = request->min_rise_db;
    report->min_duration_s = request->min_duration_s;
    g_autoptr(GArray) setups = search_setups_read(source, request->period, request->range, err);
    if (!setups || !settle_extent(request, setups, report, err) ||
        !read_pictures(source, report, err) || !measure_channels(source, request, report, err) ||
        !read_tunings(source, report, err) || !read_watched(source, report, err) ||
        !find_episodes(source, report, err))
        return false;
    report->days = calendar_count(report);
    return true;
}

void report_clear(struct report *report)
{
    g_clear_pointer(&report->tunings, g_array_unref);
    g_clear_pointer(&report->watched, g_array_unref);
    search_result_clear(&report->found);
    g_clear_pointer(&report->days, g_array_unref);
    g_clear_pointer(&report->channels, g_array_unref);
    g_clear_pointer(&report->power.rows, g_free);
    history_view_clear(&report->waterfall);
    g_clear_pointer(&report->notes, g_array_unref);
    g_clear_pointer(&report->emitters, cJSON_Delete);
}

/* ---- Figures that follow from it ---- */

double report_calibration_db(const struct report *report, const struct episode *episode)
{
    for (guint i = 0; i < report->tunings->len; i++) {
        const struct history_tuning *tuning =
            &g_array_index(report->tunings, struct history_tuning, i);
        if ((double)tuning->from_s < episode->time_s + episode->duration_s &&
            (double)tuning->to_s > episode->time_s &&
            same_or_unknown((float)tuning->grid.gain_db, episode->gain_db))
            return tuning->grid.calibration_db;
    }
    return NAN;
}

static int compare_lengths(const void *a, const void *b)
{
    const struct episode *first = *(void *const *)a, *second = *(void *const *)b;
    return (first->duration_s < second->duration_s) - (first->duration_s > second->duration_s);
}

static int compare_places(const void *a, const void *b)
{
    const struct episode *first = *(void *const *)a, *second = *(void *const *)b;
    return (first > second) - (first < second);
}

GPtrArray *report_longest_episodes(const struct report *report, guint count)
{
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < report->found.episodes->len; i++)
        g_ptr_array_add(list, &g_array_index(report->found.episodes, struct episode, i));
    g_ptr_array_sort(list, compare_lengths);
    g_ptr_array_set_size(list, (gint)MIN(list->len, count));
    g_ptr_array_sort(list, compare_places);
    return list;
}

GArray *report_gaps(const struct report *report)
{
    GArray *gaps = g_array_new(false, false, sizeof(struct interval));
    const struct interval *watched = (const struct interval *)report->watched->data;
    for (guint i = 0; i <= report->watched->len; i++) {
        struct interval gap = {i > 0 ? watched[i - 1].to_s : report->period.from_s,
                               i < report->watched->len ? watched[i].from_s : report->period.to_s};
        if (gap.to_s - gap.from_s >= 1)
            g_array_append_val(gaps, gap);
    }
    return gaps;
}

struct report_totals report_totals(const struct report *report)
{
    struct report_totals totals = {-report->brief_gaps_s, 0, NAN};
    double spanned_s = 0;
    for (guint i = 0; i < report->days->len; i++) {
        const struct report_day *day = &g_array_index(report->days, struct report_day, i);
        spanned_s += report_sum_hours(day->watched_s);
        totals.episode_s += report_sum_hours(day->episode_s);
    }
    totals.watched_s += spanned_s;
    totals.minutes_per_day = spanned_s > 0 ? totals.episode_s / 60 / (spanned_s / DAY_S) : NAN;
    return totals;
}

#include "features/history/store/view.h"

#include <math.h>

#include "features/history/store/view_resampler.h"

enum {
    LEAST_BINS = 1024 /* even a few bins come from a fine zoom, so that the ends are kept closely */
};

/* What the parts that count have between them. */
struct survey {
    const struct history_band *finest;
    double low_hz, high_hz; /* the outermost centres in range */
    int64_t row_s;          /* the shortest */
    int64_t phase_s;        /* a moment at which such a row starts */
    bool has_imports;
};

static int64_t divide_up(int64_t value, int64_t divisor)
{
    return -history_divide(-value, divisor);
}

/* Slow rows, such as a log's, keep their own rhythm, so that each comes back as it went in. */
static void survey_rhythm(struct survey *survey, const struct scan *scan,
                          const struct scan_part *part)
{
    int tier = MAX(scan->tier, part->place.tier);
    bool is_own = tier == part->band->tier && part->row_s > 0;
    int64_t row_s = is_own ? part->row_s : history_tier_s[tier];
    if (survey->row_s == 0 || row_s < survey->row_s) {
        survey->row_s = row_s;
        survey->phase_s = is_own ? part->from_s : 0;
    }
}

static struct survey take_survey(struct scan *scan, struct frequency_range range)
{
    struct survey survey = {.low_hz = INFINITY, .high_hz = -INFINITY};
    for (size_t i = 0; i < scan->parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        const struct history_band *band = part->band;
        struct bins in_range = bins_select(&band->bins, range, UINT32_MAX).merged;
        struct piece piece;
        if (part->place.strip != 0 || in_range.count == 0 || !scan_read_times(scan, part, &piece))
            continue;
        if (!survey.finest || band->bins.bin_hz <= survey.finest->bins.bin_hz)
            survey.finest = band;
        survey.low_hz = fmin(survey.low_hz, in_range.start_hz);
        survey.high_hz =
            fmax(survey.high_hz, in_range.start_hz + (in_range.count - 1) * in_range.bin_hz);
        survey.has_imports |= band->is_imported;
        survey_rhythm(&survey, scan, part);
    }
    if (survey.row_s == 0)
        survey.row_s = history_tier_s[scan->tier];
    return survey;
}

static void plan_rows(struct history_view *view, const struct scan *scan,
                      const struct survey *survey, uint32_t rows)
{
    view->from_s = survey->phase_s +
                   history_divide(scan->from_s - survey->phase_s, survey->row_s) * survey->row_s;
    int64_t stored_rows =
        scan->from_s < scan->to_s ? divide_up(scan->to_s - view->from_s, survey->row_s) : 0;
    int64_t group = MAX(divide_up(stored_rows, rows), 1);
    view->row_s = group * survey->row_s;
    view->rows = (uint32_t)divide_up(stored_rows, group);
}

/* The band's coarsest zoom that has no fewer bins than `bins` in a span. */
static unsigned choose_zoom(const struct history_band *band, double span_hz, uint32_t bins)
{
    double band_bins = round(span_hz / band->bins.bin_hz);
    unsigned zoom = 0;
    while (zoom + 1 < history_zooms(band->bins.count) &&
           ldexp(band_bins, -(int)((zoom + 1) * ZOOM_SHIFT)) >= MAX(bins, LEAST_BINS))
        zoom++;
    return zoom;
}

static double span_hz(const struct survey *survey)
{
    return survey->high_hz - survey->low_hz + survey->finest->bins.bin_hz;
}

/* The columns are whole bins of the finest band's zoom, continued over the other bands. */
static void plan_bins(struct history_view *view, const struct survey *survey, uint32_t bins)
{
    if (!survey->finest)
        return;
    const struct bins *grid = &survey->finest->bins;
    double first = round((survey->low_hz - grid->start_hz) / grid->bin_hz);
    double end = round((survey->high_hz - grid->start_hz) / grid->bin_hz) + 1;
    double step = 1 << (choose_zoom(survey->finest, span_hz(survey), bins) * ZOOM_SHIFT);
    first = floor(first / step) * step;
    double group = ceil(ceil((end - first) / bins) / step) * step;
    view->bins = (struct bins){grid->start_hz + (first + (group - 1) / 2) * grid->bin_hz,
                               group * grid->bin_hz, (uint32_t)ceil((end - first) / group)};
    view->stop_hz = grid->start_hz + (end - 0.5) * grid->bin_hz;
}

/* Returns the bound on bins that it kept to. */
static uint32_t plan(struct history_view *view, const struct scan *scan,
                     const struct survey *survey, const struct history_question *question)
{
    view->has_imports = survey->has_imports;
    uint32_t rows = question->rows;
    if (question->spares_bins) {
        plan_bins(view, survey, (uint32_t)MIN(question->bins, question->cells));
        rows = (uint32_t)MIN(rows, question->cells / MAX(view->bins.count, 1));
    }
    plan_rows(view, scan, survey, rows);
    uint32_t bins = (uint32_t)MIN(question->bins, question->cells / MAX(view->rows, 1));
    plan_bins(view, survey, bins);
    return bins;
}

static void paint_part(struct canvas *canvas, struct scan *scan, const struct scan_part *part,
                       unsigned zoom, bool is_peak, uint16_t *codes)
{
    const struct history_row *row = part->row;
    uint32_t band_bins = part->band->bins.count;
    if (!row && part->place.strip / STRIPS_PER_ZOOM != zoom)
        return;
    uint32_t first = (uint32_t)(part->place.strip % STRIPS_PER_ZOOM) * STRIP_BINS;
    uint32_t bins =
        row ? history_zoom_bins(band_bins, zoom) : history_strip_bins(band_bins, part->place.strip);
    struct piece piece;
    if (!canvas_aim(canvas, part->band, zoom, first, bins) || !scan_read_times(scan, part, &piece))
        return;
    if (row)
        canvas_paint(canvas, piece.times,
                     (is_peak ? row->peak : row->mean) + history_row_offset(row, zoom));
    else if (piece_read_trace(scan->database, &piece, is_peak, bins, codes))
        for (size_t i = 0; i < piece.rows; i++)
            canvas_paint(canvas, &piece.times[i], codes + i * bins);
}

static void paint(struct history_view *view, struct scan *scan,
                  const struct history_question *question)
{
    struct survey survey = take_survey(scan, question->range);
    uint32_t bins = plan(view, scan, &survey, question);
    if (view->rows == 0 || !survey.finest)
        return;
    struct canvas *canvas = canvas_create(view, question);
    g_autofree uint16_t *codes = g_new(uint16_t, TILE_ROWS * STRIP_BINS);
    for (size_t i = 0; i < scan->parts->len; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        paint_part(canvas, scan, part, choose_zoom(part->band, span_hz(&survey), bins),
                   question->trace == HISTORY_PEAK, codes);
    }
    view->levels_db = canvas_finish(canvas);
}

bool history_view_read(const struct history_source *source, const struct history_question *question,
                       struct history_view *view, struct error *err)
{
    *view = (struct history_view){0};
    struct scan scan;
    scan_open(&scan, source, question->period, question->rows);
    if (!scan.database || database_is_sound(scan.database))
        paint(view, &scan, question);
    if (scan_close(&scan, err))
        return true;
    g_clear_pointer(&view->levels_db, g_free);
    return false;
}

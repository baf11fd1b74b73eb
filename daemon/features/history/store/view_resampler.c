#include "features/history/store/view_resampler.h"

#include "features/history/store/quantize.h"

/* The selected bins that fall into one column. */
struct span {
    uint32_t first, end;
};

struct view_resampler {
    const struct history_view *view;
    const struct history_query *query;
    float *values;  /* highest quantized levels, or weighted sums of power */
    float *weights; /* NULL for peaks */

    const struct history_grid *grid;
    size_t first_column, columns; /* that the selected bins reach */
    struct span *spans;
    float power_scale, weight_scale;
    float *row_values, *row_counts; /* one stored row, by column */
};

struct view_resampler *view_resampler_create(const struct history_view *view,
                                             const struct history_query *query)
{
    size_t bins = view->bins.count, cells = view->rows * bins;
    struct view_resampler *resampler = g_new(struct view_resampler, 1);
    *resampler = (struct view_resampler){
        .view = view,
        .query = query,
        .values = g_new0(float, cells),
        .weights = query->trace == HISTORY_PEAK ? NULL : g_new0(float, cells),
        .spans = g_new(struct span, bins),
        .row_values = g_new(float, bins),
        .row_counts = g_new(float, bins)};
    return resampler;
}

/* The view's columns, measured in bins of a zoom, where bin i has its centre at i. */
struct projection {
    double left, column_width;
    double first, end; /* the zoom's bins in range */
};

static struct projection project(const struct view_resampler *resampler,
                                 const struct history_grid *grid, unsigned zoom)
{
    const struct bins *columns = &resampler->view->bins;
    struct bins_selection in_range = history_query_select(resampler->query, grid);
    double group = 1 << (zoom * ZOOM_SHIFT), bin_hz = grid->bins.bin_hz * group;
    double start_hz = grid->bins.start_hz + (group - 1) / 2 * grid->bins.bin_hz;
    return (struct projection){
        .left = (columns->start_hz - columns->bin_hz / 2 - start_hz) / bin_hz,
        .column_width = columns->bin_hz / bin_hz,
        .first = floor(in_range.first / group),
        .end = in_range.count ? ceil((in_range.first + in_range.count) / group) : 0};
}

/* The outer columns also take merged bins whose centres lie just outside the view. */
static void find_span(const struct projection *projection, size_t column, size_t columns,
                      double *first, double *end)
{
    double left = projection->left + (double)column * projection->column_width;
    *first = ceil(left);
    *end = ceil(projection->left + (double)(column + 1) * projection->column_width);
    if (*first >= *end) {
        *first = round(left + projection->column_width / 2);
        *end = *first + 1;
    }
    *first = column == 0 ? projection->first : fmax(*first, projection->first);
    *end = column + 1 == columns ? projection->end : fmin(*end, projection->end);
}

bool view_resampler_select(struct view_resampler *resampler, const struct history_grid *grid,
                           unsigned zoom, uint32_t first, uint32_t bins)
{
    struct projection projection = project(resampler, grid, zoom);
    double low = fmax(first, projection.first), high = fmin(first + bins, projection.end);
    if (low >= high)
        return false;
    double columns = resampler->view->bins.count;
    double first_column = floor((low - 0.5 - projection.left) / projection.column_width);
    double end_column = ceil((high - 0.5 - projection.left) / projection.column_width);
    resampler->first_column = (size_t)CLAMP(first_column, 0, columns - 1);
    resampler->columns = (size_t)CLAMP(end_column, (double)resampler->first_column + 1, columns) -
                         resampler->first_column;
    for (size_t i = 0; i < resampler->columns; i++) {
        double from = 0, end = 0;
        find_span(&projection, resampler->first_column + i, (size_t)columns, &from, &end);
        resampler->spans[i] = (struct span){(uint32_t)(CLAMP(from, low, high) - first),
                                            (uint32_t)(CLAMP(end, low, high) - first)};
    }
    resampler->grid = grid;
    bool is_density = resampler->query->trace == HISTORY_DENSITY;
    resampler->power_scale = is_density ? (float)(1 / grid->noise_bandwidth_hz) : 1;
    /* So that grids of different resolution weigh by their time alone. */
    resampler->weight_scale = (float)(1 / fmax(projection.column_width, 1));
    return true;
}

static void merge_peaks(struct view_resampler *resampler, const uint16_t *levels)
{
    for (size_t i = 0; i < resampler->columns; i++) {
        uint16_t highest = 0;
        for (uint32_t bin = resampler->spans[i].first; bin < resampler->spans[i].end; bin++)
            highest = MAX(highest, levels[bin]);
        resampler->row_values[i] = highest;
    }
}

static void merge_means(struct view_resampler *resampler, const uint16_t *levels)
{
    const float *powers = dequantize_power_table();
    for (size_t i = 0; i < resampler->columns; i++) {
        float sum = 0;
        int present = 0;
        for (uint32_t bin = resampler->spans[i].first; bin < resampler->spans[i].end; bin++) {
            sum += powers[levels[bin]];
            present += levels[bin] != 0;
        }
        resampler->row_values[i] = sum;
        resampler->row_counts[i] = (float)present;
    }
}

static void add_to_row(struct view_resampler *resampler, size_t row, float weight)
{
    size_t offset = row * resampler->view->bins.count + resampler->first_column;
    float *values = resampler->values + offset;
    const struct history_grid *grid = resampler->grid;
    double shift_db = resampler->query->is_dbm
                          ? grid->calibration_db
                          : resampler->view->gains[row].gain_db - (float)grid->gain_db;
    shift_db = isnan(shift_db) ? 0 : shift_db;
    if (!resampler->weights) {
        /* The offset keeps every shifted level above 0, which is a gap. */
        float shift = (float)(shift_db * QUANTIZE_STEPS_PER_DB) + QUANTIZE_LEVELS;
        for (size_t i = 0; i < resampler->columns; i++)
            values[i] =
                MAX(values[i], resampler->row_values[i] > 0 ? resampler->row_values[i] + shift : 0);
        return;
    }
    float *weights = resampler->weights + offset, scale = weight * resampler->power_scale;
    scale *= shift_db != 0 ? (float)pow(10, shift_db / 10) : 1;
    for (size_t i = 0; i < resampler->columns; i++) {
        values[i] += scale * resampler->row_values[i];
        weights[i] += weight * resampler->row_counts[i];
    }
}

void view_resampler_add_row(struct view_resampler *resampler, const struct row_time *time,
                            const uint16_t *levels)
{
    if (time->observed_s == 0)
        return;
    if (resampler->weights)
        merge_means(resampler, levels);
    else
        merge_peaks(resampler, levels);
    struct view_rows rows = history_view_rows_of(resampler->view, time);
    for (size_t row = rows.first; row < rows.end; row++)
        add_to_row(resampler, row, rows.weight_s * resampler->weight_scale);
}

float *view_resampler_finish(struct view_resampler *resampler)
{
    float *levels = resampler->values;
    const float *weights = resampler->weights;
    size_t cells = (size_t)resampler->view->rows * resampler->view->bins.count;
    for (size_t i = 0; i < cells; i++) {
        if (weights)
            levels[i] = weights[i] > 0 ? level_dbfs_single(levels[i] / weights[i]) : NAN;
        else
            levels[i] = levels[i] > 0 ? dequantize_db(levels[i] - QUANTIZE_LEVELS) : NAN;
    }
    g_free(resampler->weights);
    g_free(resampler->spans);
    g_free(resampler->row_values);
    g_free(resampler->row_counts);
    g_free(resampler);
    return levels;
}

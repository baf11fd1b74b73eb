#include "plot/plot.h"

#include <math.h>

#include "plot/chart.h"
#include "plot/levels.h"

enum {
    LEFT_PX = 84,
    TRACES_TOP_PX = 72,
    TRACES_HEIGHT_PX = 280,
    GRID_TOP_PX = TRACES_TOP_PX + TRACES_HEIGHT_PX + 32,
    WIDTH_PX = LEFT_PX + PLOT_COLUMNS + 92,
    HEIGHT_PX = GRID_TOP_PX + PLOT_ROWS + 56,
    LEGEND_LEFT_PX = LEFT_PX + PLOT_COLUMNS + COLOUR_BAR_GAP_PX,
    MAX_TRACE_SPAN_DB = 160,
};

enum {
    GRID_RGB = 0xe4e6ea,
    MEAN_RGB = 0x1456b8,
    PEAK_RGB = 0xef8a3c,
};

static const struct box traces_box = {LEFT_PX, TRACES_TOP_PX, PLOT_COLUMNS, TRACES_HEIGHT_PX};
static const struct box grid_box = {LEFT_PX, GRID_TOP_PX, PLOT_COLUMNS, PLOT_ROWS};

/* ---- Spectrum ---- */

struct trace {
    float levels_db[PLOT_COLUMNS];
    size_t points;
};

static void clear_levels(float levels_db[PLOT_COLUMNS])
{
    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        levels_db[i] = NAN;
}

static struct trace fit_trace(const float *levels_db, size_t bins)
{
    struct trace trace = {.points = MIN(bins, PLOT_COLUMNS)};
    clear_levels(trace.levels_db);
    levels_merge(trace.levels_db, trace.points, levels_db, bins);
    return trace;
}

static struct axis level_axis(const struct trace *mean, const struct trace *peak)
{
    /* In floats, since GCC 12 for arm64 crashes as it vectorizes such a loop that widens them. */
    float least_db = NAN, most_db = NAN;
    for (size_t i = 0; i < mean->points; i++) {
        least_db = fminf(least_db, mean->levels_db[i]);
        most_db = fmaxf(most_db, peak->levels_db[i]);
    }
    double high_db = isnan(most_db) ? 0 : 10 * ceil((most_db + 1.0) / 10);
    double low_db = fmax(10 * floor((least_db - 1.0) / 10), high_db - MAX_TRACE_SPAN_DB);
    return axis_make(low_db, high_db, traces_box.top + traces_box.height, traces_box.top, 27, 1);
}

static void draw_trace(cairo_t *cairo, uint32_t rgb, const struct trace *trace,
                       const struct axis *levels)
{
    for (size_t i = 0; i < trace->points; i++) {
        double x = LEFT_PX + ((double)i + 0.5) * PLOT_COLUMNS / (double)trace->points;
        if (isnan(trace->levels_db[i]))
            cairo_new_sub_path(cairo);
        else
            cairo_line_to(cairo, x,
                          axis_position_px(levels, MAX(trace->levels_db[i], levels->from)));
    }
    canvas_set_colour(cairo, rgb);
    cairo_stroke(cairo);
}

static void draw_legend_entry(cairo_t *cairo, uint32_t rgb, double y, const char *name)
{
    canvas_line(cairo, rgb, LEGEND_LEFT_PX, y - 1, COLOUR_BAR_WIDTH_PX, 2);
    canvas_text(cairo, TEXT_RGB, LEGEND_LEFT_PX + COLOUR_BAR_WIDTH_PX + 6, y, 0, name);
}

static void draw_spectrum(cairo_t *cairo, const struct plot *plot, const struct axis *frequencies)
{
    struct trace mean = fit_trace(plot->mean_db, plot->bins);
    struct trace peak = fit_trace(plot->peak_db, plot->bins);
    struct axis levels = level_axis(&mean, &peak);
    struct box box = traces_box;
    for (int i = 0; i < levels.ticks; i++)
        canvas_line(cairo, GRID_RGB, box.left,
                    axis_position_px(&levels, axis_tick(&levels, i)) - 0.5, box.width, 0);
    for (int i = 0; i < frequencies->ticks; i++)
        canvas_line(cairo, GRID_RGB, axis_position_px(frequencies, axis_tick(frequencies, i)),
                    box.top, 0, box.height);
    draw_trace(cairo, PEAK_RGB, &peak, &levels);
    draw_trace(cairo, MEAN_RGB, &mean, &levels);
    canvas_frame(cairo, box);

    g_autofree char *name = g_strdup_printf("Level (%s)", plot->unit);
    chart_draw_left_axis(cairo, LEFT_PX, &levels, name);
    chart_draw_bottom_axis(cairo, frequencies, box);
    draw_legend_entry(cairo, PEAK_RGB, box.top + 10, "Peak");
    draw_legend_entry(cairo, MEAN_RGB, box.top + 30, "Mean");
}

/* ---- Spectrogram ---- */

static void draw_spectrogram(cairo_t *cairo, const struct plot *plot,
                             const struct axis *frequencies)
{
    const struct plot_grid *grid = &plot->grid;
    chart_draw_grid(cairo, grid_box, grid, plot->unit);

    double end_s = grid->start_s + (double)grid->rows * grid->row_s;
    bool is_brief = end_s < 1;
    struct axis times = axis_make(grid->start_s, end_s, grid_box.top,
                                  grid_box.top + grid_box.height, 40, is_brief ? 1e-3 : 1);
    chart_draw_left_axis(cairo, LEFT_PX, &times, is_brief ? "Time (ms)" : "Time (s)");
    chart_draw_bottom_axis(cairo, frequencies, grid_box);
}

/* ---- Picture ---- */

static void draw(cairo_t *cairo, const struct plot *plot)
{
    canvas_headings(cairo, grid_box, plot->title, plot->subtitle);
    const char *frequency_name = NULL;
    struct axis frequencies = chart_frequency_axis(cairo, grid_box, plot->start_hz, plot->bin_hz,
                                                   plot->bins, &frequency_name);
    draw_spectrum(cairo, plot, &frequencies);
    draw_spectrogram(cairo, plot, &frequencies);
    canvas_text(cairo, TEXT_RGB, LEFT_PX + PLOT_COLUMNS / 2.0, HEIGHT_PX - 18, 0.5, frequency_name);
}

GBytes *plot_png(const struct plot *plot, struct error *err)
{
    g_assert(plot->bins > 0 && plot->grid.rows > 0 && plot->grid.columns > 0);
    cairo_t *cairo = canvas_new(WIDTH_PX, HEIGHT_PX);
    if (cairo_status(cairo) == CAIRO_STATUS_SUCCESS)
        draw(cairo, plot);
    return canvas_to_png(cairo, err);
}

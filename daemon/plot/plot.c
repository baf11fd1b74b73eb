#include "plot/plot.h"

#include <cairo.h>
#include <math.h>
#include <string.h>

#include "plot/axis.h"
#include "plot/levels.h"

struct box {
    double left, top, width, height;
};

enum {
    LEFT_PX = 84,
    TRACES_TOP_PX = 72,
    TRACES_HEIGHT_PX = 280,
    GRID_TOP_PX = TRACES_TOP_PX + TRACES_HEIGHT_PX + 32,
    WIDTH_PX = LEFT_PX + PLOT_COLUMNS + 92,
    HEIGHT_PX = GRID_TOP_PX + PLOT_ROWS + 56,
    TEXT_PX = 13,
    TICK_PX = 5,
    MOST_TRACE_SPAN_DB = 160,
};

enum {
    PAPER = 0xffffff,
    INK = 0x22252b,
    FAINT_INK = 0x656b76,
    GRID_LINE = 0xe4e6ea,
    MEAN_LINE = 0x1456b8,
    PEAK_LINE = 0xef8a3c,
};

static const struct box traces_box = {LEFT_PX, TRACES_TOP_PX, PLOT_COLUMNS, TRACES_HEIGHT_PX};
static const struct box grid_box = {LEFT_PX, GRID_TOP_PX, PLOT_COLUMNS, PLOT_ROWS};
static const struct box key_box = {LEFT_PX + PLOT_COLUMNS + 16, GRID_TOP_PX, 16, PLOT_ROWS};

/* ---- Pen and text ---- */

static void set_colour(cairo_t *cairo, uint32_t rgb)
{
    cairo_set_source_rgb(cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0);
}

/* Horizontal or vertical, and snapped to the pixels so that it stays sharp. */
static void draw_rule(cairo_t *cairo, uint32_t rgb, double x, double y, double dx, double dy)
{
    set_colour(cairo, rgb);
    cairo_rectangle(cairo, floor(x), floor(y), MAX(dx, 1), MAX(dy, 1));
    cairo_fill(cairo);
}

static void draw_frame(cairo_t *cairo, struct box box)
{
    set_colour(cairo, FAINT_INK);
    cairo_rectangle(cairo, box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
    cairo_stroke(cairo);
}

static double text_width_px(cairo_t *cairo, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

/* `y` is the line's middle; `anchor` is 0 for the text's left end at `x`, up to 1 for its right. */
static void draw_text(cairo_t *cairo, uint32_t rgb, double x, double y, double anchor,
                      const char *text)
{
    set_colour(cairo, rgb);
    cairo_move_to(cairo, round(x - anchor * text_width_px(cairo, text)), round(y + TEXT_PX * 0.36));
    cairo_show_text(cairo, text);
}

static void draw_heading(cairo_t *cairo, uint32_t rgb, double y, double width_px, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *shown = g_strdup(valid);
    for (long kept = g_utf8_strlen(valid, -1); text_width_px(cairo, shown) > width_px; kept--) {
        g_free(shown);
        shown =
            g_strdup_printf("%.*s…", (int)(g_utf8_offset_to_pointer(valid, kept) - valid), valid);
    }
    draw_text(cairo, rgb, LEFT_PX, y, 0, shown);
}

/* ---- Axes ---- */

static void draw_left_axis(cairo_t *cairo, const struct axis *axis, const char *name)
{
    for (int i = 0; i < axis->ticks; i++) {
        double y = axis_position_px(axis, axis_tick(axis, i));
        draw_rule(cairo, FAINT_INK, LEFT_PX - TICK_PX, y - 0.5, TICK_PX, 0);
        draw_text(cairo, INK, LEFT_PX - TICK_PX - 4, y, 1, axis_label(axis, i).text);
    }
    cairo_save(cairo);
    cairo_translate(cairo, 20, (axis->from_px + axis->to_px) / 2);
    cairo_rotate(cairo, -G_PI / 2);
    draw_text(cairo, INK, 0, 0, 0.5, name);
    cairo_restore(cairo);
}

static void draw_bottom_axis(cairo_t *cairo, const struct axis *axis, struct box box)
{
    double y = box.top + box.height;
    for (int i = 0; i < axis->ticks; i++) {
        double x = axis_position_px(axis, axis_tick(axis, i));
        draw_rule(cairo, FAINT_INK, x, y, 0, TICK_PX);
        draw_text(cairo, INK, x, y + TICK_PX + 10, 0.5, axis_label(axis, i).text);
    }
}

static struct axis frequency_axis(cairo_t *cairo, const struct plot *plot, const char **name)
{
    static const char *const names[] = {"Frequency (Hz)", "Frequency (kHz)", "Frequency (MHz)"};
    double from_hz = plot->start_hz - plot->bin_hz / 2;
    double to_hz = from_hz + (double)plot->bins * plot->bin_hz;
    double largest_hz = MAX(fabs(from_hz), fabs(to_hz));
    int prefix = (largest_hz >= 1e3) + (largest_hz >= 1e6);
    *name = names[prefix];

    /* Labels grow with the frequency and the zoom, so their width sets the gap between ticks. */
    double right_px = LEFT_PX + PLOT_COLUMNS, scale = pow(1000, prefix);
    struct axis dense = axis_make(from_hz, to_hz, LEFT_PX, right_px, 64, scale);
    double label_px = MAX(text_width_px(cairo, axis_label(&dense, 0).text),
                          text_width_px(cairo, axis_label(&dense, dense.ticks - 1).text));
    return axis_make(from_hz, to_hz, LEFT_PX, right_px, MAX(64, label_px + 24), scale);
}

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
    double low_db = NAN, high_db = NAN;
    for (size_t i = 0; i < mean->points; i++) {
        low_db = fmin(low_db, mean->levels_db[i]);
        high_db = fmax(high_db, peak->levels_db[i]);
    }
    high_db = isnan(high_db) ? 0 : 10 * ceil((high_db + 1) / 10);
    low_db = fmax(10 * floor((low_db - 1) / 10), high_db - MOST_TRACE_SPAN_DB);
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
    set_colour(cairo, rgb);
    cairo_stroke(cairo);
}

static void draw_legend_entry(cairo_t *cairo, uint32_t rgb, double y, const char *name)
{
    draw_rule(cairo, rgb, key_box.left, y - 1, key_box.width, 2);
    draw_text(cairo, INK, key_box.left + key_box.width + 6, y, 0, name);
}

static void draw_spectrum(cairo_t *cairo, const struct plot *plot, const struct axis *frequencies)
{
    struct trace mean = fit_trace(plot->mean_db, plot->bins);
    struct trace peak = fit_trace(plot->peak_db, plot->bins);
    struct axis levels = level_axis(&mean, &peak);
    struct box box = traces_box;
    for (int i = 0; i < levels.ticks; i++)
        draw_rule(cairo, GRID_LINE, box.left,
                  axis_position_px(&levels, axis_tick(&levels, i)) - 0.5, box.width, 0);
    for (int i = 0; i < frequencies->ticks; i++)
        draw_rule(cairo, GRID_LINE, axis_position_px(frequencies, axis_tick(frequencies, i)),
                  box.top, 0, box.height);
    draw_trace(cairo, PEAK_LINE, &peak, &levels);
    draw_trace(cairo, MEAN_LINE, &mean, &levels);
    draw_frame(cairo, box);

    g_autofree char *name = g_strdup_printf("Level (%s)", plot->unit);
    draw_left_axis(cairo, &levels, name);
    draw_bottom_axis(cairo, frequencies, box);
    draw_legend_entry(cairo, PEAK_LINE, box.top + 10, "Peak");
    draw_legend_entry(cairo, MEAN_LINE, box.top + 30, "Mean");
}

/* ---- Spectrogram ---- */

static void paint_grid(cairo_surface_t *surface, const struct plot_grid *grid,
                       struct level_range range)
{
    cairo_surface_flush(surface);
    unsigned char *data = cairo_image_surface_get_data(surface);
    size_t stride = (size_t)cairo_image_surface_get_stride(surface);
    for (size_t y = 0; y < PLOT_ROWS; y++) {
        float levels_db[PLOT_COLUMNS];
        clear_levels(levels_db);
        size_t first = 0;
        size_t end = levels_covered(y, PLOT_ROWS, grid->rows, &first);
        for (size_t row = first; row < end; row++)
            levels_merge(levels_db, PLOT_COLUMNS, grid->levels_db + row * grid->columns,
                         grid->columns);
        uint32_t *pixels = (uint32_t *)(data + (GRID_TOP_PX + y) * stride) + LEFT_PX;
        for (size_t x = 0; x < PLOT_COLUMNS; x++)
            pixels[x] =
                levels_colour((levels_db[x] - range.low_db) / (range.high_db - range.low_db));
    }
    cairo_surface_mark_dirty(surface);
}

static void draw_colour_key(cairo_t *cairo, struct level_range range, const char *unit)
{
    struct box box = key_box;
    double right = box.left + box.width;
    for (int y = 0; y < PLOT_ROWS; y++)
        draw_rule(cairo, levels_colour(1 - (y + 0.5) / PLOT_ROWS), box.left, box.top + y, box.width,
                  0);
    draw_frame(cairo, box);
    struct axis axis = axis_make(range.low_db, range.high_db, box.top + box.height, box.top, 40, 1);
    for (int i = 0; i < axis.ticks; i++) {
        double y = axis_position_px(&axis, axis_tick(&axis, i));
        draw_rule(cairo, FAINT_INK, right, y - 0.5, TICK_PX, 0);
        draw_text(cairo, INK, right + TICK_PX + 4, y, 0, axis_label(&axis, i).text);
    }
    draw_text(cairo, INK, box.left, box.top - 17, 0, unit);
}

static void draw_spectrogram(cairo_t *cairo, const struct plot *plot,
                             const struct axis *frequencies)
{
    const struct plot_grid *grid = &plot->grid;
    struct level_range range = levels_colour_range(grid->levels_db, grid->rows * grid->columns);
    paint_grid(cairo_get_target(cairo), grid, range);
    draw_frame(cairo, grid_box);
    draw_colour_key(cairo, range, plot->unit);

    double end_s = grid->start_s + (double)grid->rows * grid->row_s;
    bool is_brief = end_s < 1;
    struct axis times = axis_make(grid->start_s, end_s, grid_box.top,
                                  grid_box.top + grid_box.height, 40, is_brief ? 1e-3 : 1);
    draw_left_axis(cairo, &times, is_brief ? "Time (ms)" : "Time (s)");
    draw_bottom_axis(cairo, frequencies, grid_box);
}

/* ---- Picture ---- */

static void set_font(cairo_t *cairo, cairo_font_weight_t weight, double size_px)
{
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, weight);
    cairo_set_font_size(cairo, size_px);
}

static void draw(cairo_t *cairo, const struct plot *plot)
{
    set_colour(cairo, PAPER);
    cairo_paint(cairo);
    cairo_set_line_width(cairo, 1);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);

    set_font(cairo, CAIRO_FONT_WEIGHT_BOLD, 17);
    draw_heading(cairo, INK, 26, PLOT_COLUMNS, plot->title);
    set_font(cairo, CAIRO_FONT_WEIGHT_NORMAL, TEXT_PX);
    draw_heading(cairo, FAINT_INK, 51, PLOT_COLUMNS, plot->subtitle);

    const char *frequency_name = NULL;
    struct axis frequencies = frequency_axis(cairo, plot, &frequency_name);
    draw_spectrum(cairo, plot, &frequencies);
    draw_spectrogram(cairo, plot, &frequencies);
    draw_text(cairo, INK, LEFT_PX + PLOT_COLUMNS / 2.0, HEIGHT_PX - 18, 0.5, frequency_name);
}

static cairo_status_t append_bytes(void *context, const unsigned char *bytes, unsigned count)
{
    g_byte_array_append(context, bytes, count);
    return CAIRO_STATUS_SUCCESS;
}

GBytes *plot_png(const struct plot *plot, struct error *err)
{
    g_assert(plot->bins > 0 && plot->grid.rows > 0 && plot->grid.columns > 0);
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH_PX, HEIGHT_PX);
    cairo_t *cairo = cairo_create(surface);
    if (cairo_status(cairo) == CAIRO_STATUS_SUCCESS)
        draw(cairo, plot);

    g_autoptr(GByteArray) png = g_byte_array_new();
    cairo_status_t status = cairo_status(cairo);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(surface, append_bytes, png);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    if (status == CAIRO_STATUS_SUCCESS)
        return g_byte_array_free_to_bytes(g_steal_pointer(&png));
    error_set(err, ERROR_SYSTEM, "cannot draw the picture: %s", cairo_status_to_string(status));
    return NULL;
}

#include "plot/chart.h"

#include <math.h>

#include "plot/levels.h"

enum {
    TICK_PX = 5
};

struct chart_colours chart_colours(void)
{
    struct chart_colours colours;
    for (int i = 0; i < CHART_LEVELS; i++)
        colours.rgb[i] = levels_colour(i / (CHART_LEVELS - 1.0));
    colours.rgb[CHART_LEVELS] = levels_colour(NAN);
    return colours;
}

struct axis chart_frequency_axis(cairo_t *cairo, struct box box, double start_hz, double bin_hz,
                                 size_t bins, const char **name)
{
    static const char *const names[] = {"Frequency (Hz)", "Frequency (kHz)", "Frequency (MHz)"};
    double from_hz = start_hz - bin_hz / 2;
    double to_hz = from_hz + (double)bins * bin_hz;
    double largest_hz = MAX(fabs(from_hz), fabs(to_hz));
    int prefix = (largest_hz >= 1e3) + (largest_hz >= 1e6);
    *name = names[prefix];

    /* Labels grow with the frequency and the zoom, so their width sets the gap between ticks. */
    double right_px = box.left + box.width, scale = pow(1000, prefix);
    struct axis dense = axis_make(from_hz, to_hz, box.left, right_px, 64, scale);
    double label_px = MAX(canvas_text_width_px(cairo, axis_label(&dense, 0).text),
                          canvas_text_width_px(cairo, axis_label(&dense, dense.ticks - 1).text));
    return axis_make(from_hz, to_hz, box.left, right_px, MAX(64, label_px + 24), scale);
}

void chart_draw_bottom_axis(cairo_t *cairo, const struct axis *axis, struct box box)
{
    double y = box.top + box.height;
    for (int i = 0; i < axis->ticks; i++) {
        double x = axis_position_px(axis, axis_tick(axis, i));
        canvas_line(cairo, MUTED_RGB, x, y, 0, TICK_PX);
        canvas_text(cairo, TEXT_RGB, x, y + TICK_PX + 10, 0.5, axis_label(axis, i).text);
    }
}

void chart_draw_left_tick(cairo_t *cairo, double x, double y, const char *label)
{
    canvas_line(cairo, MUTED_RGB, x - TICK_PX, y - 0.5, TICK_PX, 0);
    canvas_text(cairo, TEXT_RGB, x - TICK_PX - 4, y, 1, label);
}

void chart_draw_left_name(cairo_t *cairo, double y, const char *name)
{
    cairo_save(cairo);
    cairo_translate(cairo, 20, y);
    cairo_rotate(cairo, -G_PI / 2);
    canvas_text(cairo, TEXT_RGB, 0, 0, 0.5, name);
    cairo_restore(cairo);
}

void chart_draw_left_axis(cairo_t *cairo, double x, const struct axis *axis, const char *name)
{
    for (int i = 0; i < axis->ticks; i++)
        chart_draw_left_tick(cairo, x, axis_position_px(axis, axis_tick(axis, i)),
                             axis_label(axis, i).text);
    chart_draw_left_name(cairo, (axis->from_px + axis->to_px) / 2, name);
}

static void fit_row(const struct plot_grid *grid, size_t y, struct box box, float *levels_db)
{
    size_t width = (size_t)box.width, first = 0;
    for (size_t x = 0; x < width; x++)
        levels_db[x] = NAN;
    size_t end = levels_covered(y, (size_t)box.height, grid->rows, &first);
    for (size_t row = first; row < end; row++)
        levels_merge(levels_db, width, grid->levels_db + row * grid->columns, grid->columns);
}

static void paint_grid(cairo_surface_t *surface, struct box box, const struct plot_grid *grid,
                       struct level_range range)
{
    struct chart_colours colours = chart_colours();
    float low_db = (float)range.low_db,
          per_db = (float)(CHART_LEVELS / (range.high_db - range.low_db));

    cairo_surface_flush(surface);
    unsigned char *data = cairo_image_surface_get_data(surface);
    size_t stride = (size_t)cairo_image_surface_get_stride(surface), width = (size_t)box.width;
    g_autofree float *levels_db = g_new(float, width);
    for (size_t y = 0; y < (size_t)box.height; y++) {
        fit_row(grid, y, box, levels_db);
        uint32_t *pixels = (uint32_t *)(data + ((size_t)box.top + y) * stride) + (size_t)box.left;
        for (size_t x = 0; x < width; x++) {
            float place = (levels_db[x] - low_db) * per_db;
            pixels[x] =
                colours.rgb[isnan(place) ? CHART_LEVELS : (int)CLAMP(place, 0, CHART_LEVELS - 1)];
        }
    }
    cairo_surface_mark_dirty(surface);
}

static void draw_colour_bar(cairo_t *cairo, struct box box, struct level_range range,
                            const char *unit)
{
    double right = box.left + box.width;
    for (int y = 0; y < box.height; y++)
        canvas_line(cairo, levels_colour(1 - (y + 0.5) / box.height), box.left, box.top + y,
                    box.width, 0);
    canvas_frame(cairo, box);
    struct axis axis = axis_make(range.low_db, range.high_db, box.top + box.height, box.top, 40, 1);
    for (int i = 0; i < axis.ticks; i++) {
        double y = axis_position_px(&axis, axis_tick(&axis, i));
        canvas_line(cairo, MUTED_RGB, right, y - 0.5, TICK_PX, 0);
        canvas_text(cairo, TEXT_RGB, right + TICK_PX + 4, y, 0, axis_label(&axis, i).text);
    }
    canvas_text(cairo, TEXT_RGB, box.left, box.top - 17, 0, unit);
}

void chart_draw_grid(cairo_t *cairo, struct box box, const struct plot_grid *grid, const char *unit)
{
    struct level_range range = levels_colour_range(grid->levels_db, grid->rows * grid->columns);
    paint_grid(cairo_get_target(cairo), box, grid, range);
    canvas_frame(cairo, box);
    struct box key = {box.left + box.width + COLOUR_BAR_GAP_PX, box.top, COLOUR_BAR_WIDTH_PX,
                      box.height};
    draw_colour_bar(cairo, key, range, unit);
}

#include "plot/waterfall.h"

#include <math.h>

#include "plot/chart.h"

enum {
    LEFT_PX = 150,
    TOP_PX = 84,
    RIGHT_PX = 92,
    BOTTOM_PX = 56,
    MIN_WIDTH_PX = 640,
    MIN_HEIGHT_PX = 360,
    TICK_GAP_PX = 44,

    MINUTE_S = 60,
    HOUR_S = 3600,
    DAY_S = 86400,
};

static int64_t time_step_s(double min_s)
{
    static const int64_t steps_s[] = {1,          2,           5,      10,         15,
                                      30,         MINUTE_S,    120,    300,        600,
                                      900,        1800,        HOUR_S, 2 * HOUR_S, 3 * HOUR_S,
                                      6 * HOUR_S, 12 * HOUR_S, DAY_S,  2 * DAY_S,  7 * DAY_S};
    for (size_t i = 0; i < G_N_ELEMENTS(steps_s); i++)
        if ((double)steps_s[i] >= min_s)
            return steps_s[i];
    return (int64_t)ceil(min_s / (7 * DAY_S)) * 7 * DAY_S;
}

static int64_t offset_s(GTimeZone *zone, int64_t time_s)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time_s));
}

static void draw_time_tick(cairo_t *cairo, double y, int64_t local_s, int64_t step_s)
{
    const char *format = step_s >= DAY_S ? "%F" : step_s >= MINUTE_S ? "%m-%d %H:%M" : "%T";
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(local_s);
    g_autofree char *label = date ? g_date_time_format(date, format) : NULL;
    if (label)
        chart_draw_left_tick(cairo, LEFT_PX, y, label);
}

/* Ticks fall on round times of the zone, on both sides of a change of its offset. */
static void draw_time_axis(cairo_t *cairo, struct box box, const struct waterfall *waterfall)
{
    const struct plot_grid *grid = &waterfall->grid;
    double span_s = (double)grid->rows * grid->row_s;
    int64_t step_s = time_step_s(span_s * TICK_GAP_PX / box.height);
    int64_t first_s = (int64_t)grid->start_s;
    int64_t first_offset_s = offset_s(waterfall->zone, first_s);
    int64_t tick_s = (first_s + first_offset_s) / step_s * step_s - first_offset_s;
    for (; (double)(tick_s - first_s) <= span_s + HOUR_S * (step_s > HOUR_S); tick_s += step_s) {
        int64_t shift_s = step_s > HOUR_S ? first_offset_s - offset_s(waterfall->zone, tick_s) : 0;
        int64_t time_s = tick_s + shift_s;
        double share = (double)(time_s - first_s) / span_s;
        if (share >= 0 && share <= 1)
            draw_time_tick(cairo, box.top + share * box.height,
                           time_s + offset_s(waterfall->zone, time_s), step_s);
    }
    const char *zone = g_time_zone_get_identifier(waterfall->zone);
    g_autofree char *name = g_strdup_printf("Time (%s)", zone);
    chart_draw_left_name(cairo, box.top + box.height / 2, name);
}

static void fill(cairo_t *cairo, uint32_t rgb, double x, double y, double width, double height)
{
    canvas_set_colour(cairo, rgb);
    cairo_rectangle(cairo, round(x), round(y), round(width), height);
    cairo_fill(cairo);
}

/* Dark on white, like all other text, so that the picture needs no further colours. */
static void draw_label(cairo_t *cairo, struct box box, double x, double y, const char *text)
{
    if (isnan(x)) {
        canvas_line(cairo, BACKGROUND_RGB, box.left, y, box.width, 0);
        x = box.left;
    } else {
        fill(cairo, BACKGROUND_RGB, x - 4, y - 4, 8, 8);
        fill(cairo, TEXT_RGB, x - 2, y - 2, 4, 4);
    }
    double width = canvas_text_width_px(cairo, text) + 8;
    double left = x + 8 + width < box.left + box.width ? x + 8 : fmax(x - 8 - width, box.left);
    y = CLAMP(y, box.top + 9, box.top + box.height - 9);
    fill(cairo, BACKGROUND_RGB, left, y - 9, width, 18);
    canvas_text(cairo, TEXT_RGB, left + 4, y, 0, text);
}

static void draw_labels(cairo_t *cairo, struct box box, const struct axis *frequencies,
                        const struct waterfall *waterfall)
{
    const struct plot_grid *grid = &waterfall->grid;
    cairo_rectangle(cairo, box.left, box.top, box.width, box.height);
    cairo_clip(cairo);
    for (size_t i = 0; i < waterfall->label_count; i++) {
        const struct waterfall_label *label = &waterfall->labels[i];
        double share = (label->time_s - grid->start_s) / ((double)grid->rows * grid->row_s);
        double x = axis_position_px(frequencies, label->frequency_hz);
        if (share >= 0 && share <= 1 && !(x < box.left || x > box.left + box.width))
            draw_label(cairo, box, x, box.top + share * box.height, label->text);
    }
    cairo_reset_clip(cairo);
}

static void draw(cairo_t *cairo, struct box box, const struct waterfall *waterfall)
{
    const struct plot_grid *grid = &waterfall->grid;
    canvas_headings(cairo, box, waterfall->title, waterfall->subtitle);
    if (grid->rows == 0 || grid->columns == 0) {
        canvas_frame(cairo, box);
        canvas_text(cairo, MUTED_RGB, box.left + box.width / 2, box.top + box.height / 2, 0.5,
                    "Nothing is stored here");
        return;
    }
    chart_draw_grid(cairo, box, grid, waterfall->unit);
    draw_time_axis(cairo, box, waterfall);
    const char *name = NULL;
    struct axis frequencies = chart_frequency_axis(cairo, box, waterfall->start_hz,
                                                   waterfall->bin_hz, grid->columns, &name);
    chart_draw_bottom_axis(cairo, &frequencies, box);
    draw_labels(cairo, box, &frequencies, waterfall);
    canvas_text(cairo, TEXT_RGB, box.left + box.width / 2, box.top + box.height + BOTTOM_PX - 18,
                0.5, name);
}

/* A whole number for each cell, so that all are alike. */
static size_t pixels_for(size_t cells, size_t min_px)
{
    return cells ? (min_px + cells - 1) / cells * cells : min_px;
}

GBytes *waterfall_png(const struct waterfall *waterfall, struct error *err)
{
    struct box box = {LEFT_PX, TOP_PX, (double)pixels_for(waterfall->grid.columns, MIN_WIDTH_PX),
                      (double)pixels_for(waterfall->grid.rows, MIN_HEIGHT_PX)};
    cairo_t *cairo =
        canvas_new(LEFT_PX + (int)box.width + RIGHT_PX, TOP_PX + (int)box.height + BOTTOM_PX);
    if (cairo_status(cairo) == CAIRO_STATUS_SUCCESS)
        draw(cairo, box, waterfall);
    struct chart_colours colours = chart_colours();
    return canvas_to_png_indexed(cairo, colours.rgb, G_N_ELEMENTS(colours.rgb), err);
}

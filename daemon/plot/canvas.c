#include "plot/canvas.h"

#include <glib.h>
#include <math.h>

enum {
    TEXT_PX = 13,
};

cairo_t *canvas_new(int width_px, int height_px)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width_px, height_px);
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    canvas_set_colour(cairo, BACKGROUND_RGB);
    cairo_paint(cairo);
    cairo_set_line_width(cairo, 1);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    return cairo;
}

void canvas_set_colour(cairo_t *cairo, uint32_t rgb)
{
    cairo_set_source_rgb(cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0);
}

void canvas_line(cairo_t *cairo, uint32_t rgb, double x, double y, double dx, double dy)
{
    canvas_set_colour(cairo, rgb);
    cairo_rectangle(cairo, floor(x), floor(y), MAX(dx, 1), MAX(dy, 1));
    cairo_fill(cairo);
}

void canvas_frame(cairo_t *cairo, struct box box)
{
    canvas_set_colour(cairo, MUTED_RGB);
    cairo_rectangle(cairo, box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
    cairo_stroke(cairo);
}

double canvas_text_width_px(cairo_t *cairo, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

void canvas_text(cairo_t *cairo, uint32_t rgb, double x, double y, double anchor, const char *text)
{
    canvas_set_colour(cairo, rgb);
    cairo_move_to(cairo, round(x - anchor * canvas_text_width_px(cairo, text)),
                  round(y + TEXT_PX * 0.36));
    cairo_show_text(cairo, text);
}

static void draw_heading(cairo_t *cairo, uint32_t rgb, struct box box, double y, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *shown = g_strdup(valid);
    for (long kept = g_utf8_strlen(valid, -1); canvas_text_width_px(cairo, shown) > box.width;
         kept--) {
        g_free(shown);
        shown =
            g_strdup_printf("%.*s…", (int)(g_utf8_offset_to_pointer(valid, kept) - valid), valid);
    }
    canvas_text(cairo, rgb, box.left, y, 0, shown);
}

static void set_font(cairo_t *cairo, cairo_font_weight_t weight, double size_px)
{
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, weight);
    cairo_set_font_size(cairo, size_px);
}

void canvas_headings(cairo_t *cairo, struct box box, const char *title, const char *subtitle)
{
    set_font(cairo, CAIRO_FONT_WEIGHT_BOLD, 17);
    draw_heading(cairo, TEXT_RGB, box, 26, title);
    set_font(cairo, CAIRO_FONT_WEIGHT_NORMAL, TEXT_PX);
    draw_heading(cairo, MUTED_RGB, box, 51, subtitle);
}

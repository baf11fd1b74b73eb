/* Draws lines and text on a white image, with cairo. One thread for each image. */
#pragma once

#include <cairo.h>
#include <glib.h>
#include <stdint.h>

#include "base/error.h"

struct box {
    double left, top, width, height;
};

enum {
    BACKGROUND_RGB = 0xffffff,
    TEXT_RGB = 0x22252b,
    MUTED_RGB = 0x656b76,
};

/* Check cairo_status before drawing, and free it through canvas_to_png either way. */
cairo_t *canvas_new(int width_px, int height_px);

void canvas_set_colour(cairo_t *cairo, uint32_t rgb);
/* Horizontal or vertical, and snapped to the pixels so that it stays sharp. */
void canvas_line(cairo_t *cairo, uint32_t rgb, double x, double y, double dx, double dy);
void canvas_frame(cairo_t *cairo, struct box box);

double canvas_text_width_px(cairo_t *cairo, const char *text);
/* `y` is the line's middle; `anchor` is 0 for the text's left end at `x`, up to 1 for its right. */
void canvas_text(cairo_t *cairo, uint32_t rgb, double x, double y, double anchor, const char *text);
/* At the top of the image, truncated to the box's width. Comes before any other text. */
void canvas_headings(cairo_t *cairo, struct box box, const char *title, const char *subtitle);

/* Both free the canvas. The caller owns the result. */
GBytes *canvas_to_png(cairo_t *cairo, struct error *err);
/* Several times quicker and smaller, for a picture of only text and these colours. */
GBytes *canvas_to_png_indexed(cairo_t *cairo, const uint32_t *colours, size_t count,
                              struct error *err);

/* Lines and text on white paper. One thread for each picture. */
#pragma once

#include <cairo.h>
#include <stdint.h>

struct box {
    double left, top, width, height;
};

enum {
    PAPER = 0xffffff,
    INK = 0x22252b,
    FAINT_INK = 0x656b76,
};

/* Check cairo_status before drawing, and finish it with export.h either way. */
cairo_t *pen_start(int width_px, int height_px);

void pen_colour(cairo_t *cairo, uint32_t rgb);
/* Horizontal or vertical, and snapped to the pixels so that it stays sharp. */
void pen_rule(cairo_t *cairo, uint32_t rgb, double x, double y, double dx, double dy);
void pen_frame(cairo_t *cairo, struct box box);

double pen_text_width_px(cairo_t *cairo, const char *text);
/* `y` is the line's middle; `anchor` is 0 for the text's left end at `x`, up to 1 for its right. */
void pen_text(cairo_t *cairo, uint32_t rgb, double x, double y, double anchor, const char *text);
/* At the top of the paper, cut to the box's width. Comes before any other text. */
void pen_headings(cairo_t *cairo, struct box box, const char *title, const char *subtitle);

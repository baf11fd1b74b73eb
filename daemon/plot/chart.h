/* The parts that the pictures share: axes, and levels as colours. One thread for each picture. */
#pragma once

#include "plot/axis.h"
#include "plot/canvas.h"
#include "plot/plot.h"

enum {
    COLOUR_BAR_GAP_PX = 16,
    COLOUR_BAR_WIDTH_PX = 16,
    CHART_LEVELS = 200,
};

/* The colour map from the lowest level up, then the colour of a gap. */
struct chart_colours {
    uint32_t rgb[CHART_LEVELS + 1];
};

struct chart_colours chart_colours(void);

/* Across the box. `start_hz` is the first bin's centre. */
struct axis chart_frequency_axis(cairo_t *cairo, struct box box, double start_hz, double bin_hz,
                                 size_t bins, const char **name);
void chart_draw_bottom_axis(cairo_t *cairo, const struct axis *axis, struct box box);

void chart_draw_left_tick(cairo_t *cairo, double x, double y, const char *label);
void chart_draw_left_name(cairo_t *cairo, double y, const char *name);
void chart_draw_left_axis(cairo_t *cairo, double x, const struct axis *axis, const char *name);

/* Fills the box, and draws the colour bar on its right. */
void chart_draw_grid(cairo_t *cairo, struct box box, const struct plot_grid *grid,
                     const char *unit);

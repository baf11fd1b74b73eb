/* Round tick marks for a range of values. Any thread. */
#pragma once

struct axis {
    double from, to; /* the values at the two ends */
    double from_px, to_px;
    double step, first_tick;
    int ticks;
    double label_scale; /* labels show values divided by this */
    int decimals;
};

struct axis_label {
    char text[32];
};

/* Ticks are 1, 2 or 5 times a power of ten apart, and at least `gap_px`. `from` is below `to`. */
struct axis axis_make(double from, double to, double from_px, double to_px, double gap_px,
                      double label_scale);

double axis_position_px(const struct axis *axis, double value);
double axis_tick(const struct axis *axis, int index);
struct axis_label axis_label(const struct axis *axis, int index);

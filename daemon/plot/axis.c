#include "plot/axis.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

enum {
    MAX_TICKS = 64
};

static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double factor = least / power;
    if (factor <= 2)
        return factor <= 1 ? power : 2 * power;
    return factor <= 5 ? 5 * power : 10 * power;
}

struct axis axis_make(double from, double to, double from_px, double to_px, double gap_px,
                      double label_scale)
{
    struct axis axis = {
        .from = from, .to = to, .from_px = from_px, .to_px = to_px, .label_scale = label_scale};
    if (!(from < to))
        return axis;
    axis.step = round_step((to - from) * gap_px / fabs(to_px - from_px));
    axis.first_tick = ceil(from / axis.step - 1e-9) * axis.step;
    axis.ticks = (int)fmin(floor((to - axis.first_tick) / axis.step + 1e-9) + 1, MAX_TICKS);
    axis.decimals = (int)fmax(0, -floor(log10(axis.step / label_scale) + 1e-9));
    return axis;
}

double axis_position_px(const struct axis *axis, double value)
{
    double fraction = (value - axis->from) / (axis->to - axis->from);
    return axis->from_px + fraction * (axis->to_px - axis->from_px);
}

double axis_tick(const struct axis *axis, int index)
{
    return axis->first_tick + index * axis->step;
}

struct axis_label axis_label(const struct axis *axis, int index)
{
    double value = axis_tick(axis, index);
    bool is_zero = fabs(value) < axis->step / 2; /* and never "-0" */
    struct axis_label label;
    g_snprintf(label.text, sizeof label.text, "%.*f", axis->decimals,
               is_zero ? 0 : value / axis->label_scale);
    return label;
}

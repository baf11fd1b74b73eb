/* The lines and columns that rtl_power writes for a range. Scripts depend on them, so they are kept
 * whatever hops the samples really come from. Pure functions. */
#pragma once

#include "base/error.h"
#include "settings/settings.h"

struct power_layout {
    uint32_t lines;
    uint32_t values; /* in a line, not counting the repeat of the last */
    double first_low_hz;
    double line_spacing_hz, line_width_hz; /* whole numbers */
    double step_hz;
    double lead_hz; /* how far below a line's low edge its first value starts */
};

/* Fails for a range that holds no bin. */
bool power_layout_make(const struct sweep_span *range, double crop, struct power_layout *layout,
                       struct error *err);
/* The crop that a sweep can afford without taking more hops than rtl_power has lines. */
double power_layout_spare_crop(const struct power_layout *layout);
/* A sweep that covers every value, in bins that suit them and are at most `max_bin_hz`. */
struct sweep_span power_layout_sweep(const struct power_layout *layout, double max_bin_hz);

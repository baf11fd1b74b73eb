#include "cli/power.h"

#include <math.h>

#include "base/quantity.h"
#include "receiver/sweep/plan.h"

static const double widest_line_hz = 2.8e6;  /* before cropping */
static const double least_lone_bin_hz = 1e6; /* from here on, a line is a single value */

static struct power_layout lone_bins(const struct sweep_span *range)
{
    double step_hz = floor(range->bin_hz);
    return (struct power_layout){.lines = (uint32_t)((range->stop_hz - range->start_hz) / step_hz),
                                 .values = 1,
                                 .first_low_hz = floor(range->start_hz),
                                 .line_spacing_hz = step_hz,
                                 .line_width_hz = 2 * floor(step_hz / 2),
                                 .step_hz = step_hz};
}

static struct power_layout fft_bins(const struct sweep_span *range, double crop)
{
    double span_hz = floor(range->stop_hz) - floor(range->start_hz);
    double lines = fmax(floor(span_hz / (widest_line_hz * (1 - crop) + 2)), 1);
    while (floor(floor(span_hz / lines) / (1 - crop)) > widest_line_hz)
        lines++;
    double spacing_hz = floor(span_hz / lines);
    double uncropped_hz = floor(spacing_hz / (1 - crop));
    double size = 2;
    while (uncropped_hz / size > range->bin_hz)
        size *= 2;

    double step_hz = uncropped_hz / size;
    double half_width_hz = floor(step_hz * floor(size * (1 - crop)) / 2);
    return (struct power_layout){.lines = spacing_hz > 0 ? (uint32_t)lines : 0,
                                 .values = (uint32_t)(size - 2 * floor(size * crop / 2)),
                                 .first_low_hz =
                                     floor(range->start_hz) + floor(spacing_hz / 2) - half_width_hz,
                                 .line_spacing_hz = spacing_hz,
                                 .line_width_hz = 2 * half_width_hz,
                                 .step_hz = step_hz,
                                 .lead_hz = step_hz / 2};
}

bool power_layout_make(const struct sweep_span *range, double crop, struct power_layout *layout,
                       struct error *err)
{
    if (range->bin_hz < 1)
        return error_set(err, ERROR_USAGE, "-f: the bin size must be 1 Hz or more");
    *layout = range->bin_hz >= least_lone_bin_hz ? lone_bins(range) : fft_bins(range, crop);
    return layout->lines > 0 ||
           error_set(err, ERROR_USAGE, "-f: the range is narrower than one bin of %s",
                     quantity_format(range->bin_hz, "Hz").text);
}

double power_layout_spare_crop(const struct power_layout *layout)
{
    /* With none at all, a signal at one edge of a hop would show at its other edge too. */
    const double least = 0.02, enough = 0.25, hop_hz = 2.4e6;
    return fmin(fmax(1 - layout->line_spacing_hz / hop_hz, least), enough);
}

struct sweep_span power_layout_sweep(const struct power_layout *layout, double max_bin_hz)
{
    /* Several bins to a value keep its edges sharp, as far as that costs no time at a hop. */
    const double bins_per_value = 4, finest_free_hz = 400, coarsest_hz = 12e3;
    double start_hz = layout->first_low_hz - layout->lead_hz;
    double span_hz =
        (layout->lines - 1) * layout->line_spacing_hz + layout->values * layout->step_hz;
    double bin_hz = fmin(fmax(layout->step_hz / bins_per_value, finest_free_hz), coarsest_hz);
    bin_hz = fmin(fmax(bin_hz, 2 * span_hz / SWEEP_MAX_BINS), max_bin_hz);
    return (struct sweep_span){start_hz, start_hz + span_hz, bin_hz};
}

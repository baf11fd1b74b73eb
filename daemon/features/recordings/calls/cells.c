#include "features/recordings/calls/cells.h"

#include <glib.h>
#include <math.h>

enum {
    CENTROID_STEPS = 4
};

struct cells cells_create(struct bins axis)
{
    return (struct cells){axis, g_new0(float, axis.count)};
}

void cells_zero(struct cells *cells)
{
    memset(cells->power, 0, cells->axis.count * sizeof *cells->power);
}

void cells_add(struct cells *sum, const struct cells *part, double weight)
{
    for (size_t i = 0; i < sum->axis.count; i++)
        sum->power[i] += (float)weight * part->power[i];
}

size_t cells_index(const struct cells *cells, double frequency_hz)
{
    double index = round((frequency_hz - cells->axis.start_hz) / cells->axis.bin_hz);
    return (size_t)CLAMP(index, 0, cells->axis.count - 1);
}

double cells_frequency_hz(const struct cells *cells, size_t index)
{
    return cells->axis.start_hz + (double)index * cells->axis.bin_hz;
}

double cells_power(const struct cells *cells, double from_hz, double to_hz)
{
    size_t last = cells_index(cells, fmax(from_hz, to_hz));
    double sum = 0;
    for (size_t i = cells_index(cells, fmin(from_hz, to_hz)); i <= last; i++)
        sum += cells->power[i];
    return sum;
}

double cells_centroid_hz(const struct cells *cells, double start_hz, double reach_hz,
                         struct frequency_range limits, double noise_per_hz)
{
    double centre_hz = start_hz;
    for (int step = 0; step < CENTROID_STEPS; step++) {
        size_t last = cells_index(cells, fmin(centre_hz + reach_hz, limits.stop_hz));
        double sum = 0, moment = 0;
        for (size_t i = cells_index(cells, fmax(centre_hz - reach_hz, limits.start_hz)); i <= last;
             i++) {
            double power = fmax(cells->power[i] - noise_per_hz * cells->axis.bin_hz, 0);
            sum += power;
            moment += power * (cells_frequency_hz(cells, i) - centre_hz);
        }
        centre_hz += sum > 0 ? moment / sum : 0;
    }
    return centre_hz;
}

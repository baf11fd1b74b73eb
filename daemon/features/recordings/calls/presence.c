#include "features/recordings/calls/presence.h"

#include <math.h>

static const struct frequency_range cores[] = {
    [MODE_AM] = {-1500, 1500}, [MODE_NFM] = {-3500, 3500}, [MODE_WFM] = {-80e3, 80e3},
    [MODE_USB] = {300, 3000},  [MODE_LSB] = {-3000, -300}, [MODE_CW] = {-250, 250},
};

static const double block_s = 0.04;
/* The noise must be exceeded by this many of its standard deviations, and this share at least. */
static const double deviations = 7, least_excess = 0.5;
static const double deepest_fade = 1e-3, level_rate = 0.05;

bool mode_has_carrier(enum mode mode)
{
    return mode == MODE_AM || mode == MODE_NFM || mode == MODE_WFM;
}

int64_t mode_hang_blocks(enum mode mode)
{
    return lround((mode_has_carrier(mode) ? 0.6 : 2) / block_s);
}

struct frequency_range mode_core(enum mode mode, double carrier_hz)
{
    return (struct frequency_range){carrier_hz + cores[mode].start_hz,
                                    carrier_hz + cores[mode].stop_hz};
}

bool presence_update(struct presence *presence, const struct cells *cells, bool is_reported)
{
    struct frequency_range core = presence->core;
    double width_hz = core.stop_hz - core.start_hz + cells->axis.bin_hz;
    double noise = presence->noise_per_hz * width_hz;
    double threshold = fmax(noise * (1 + fmax(deviations / sqrt(width_hz * block_s), least_excess)),
                            presence->level * deepest_fade);
    if (!is_reported)
        threshold = fmax(threshold, sqrt(noise * presence->level));
    double power = cells_power(cells, core.start_hz, core.stop_hz);
    if (!(power > threshold))
        return false;
    presence->level += level_rate * (power - presence->level);
    return true;
}

#include "features/recordings/calls/wanted_bands.h"

#include "features/recordings/calls/presence.h"

/* A band that is no wider than this is one SSB channel, whose carrier is at its edge. */
static const double widest_ssb_channel_hz = 4000;
static const double mistuning_hz = 500;

const struct wanted_band *wanted_bands_find(const struct wanted_bands *wanted, double frequency_hz)
{
    const struct wanted_band *found = NULL;
    for (size_t i = 0; i < wanted->count; i++) {
        struct frequency_range range = wanted->items[i].range;
        bool is_outside = frequency_hz < range.start_hz - mistuning_hz ||
                          frequency_hz > range.stop_hz + mistuning_hz;
        if (!is_outside && (!found || found->mode == RECORDING_MODE_AUTO))
            found = &wanted->items[i];
    }
    return found;
}

const struct wanted_band *wanted_bands_of_event(const struct wanted_bands *wanted,
                                                const struct call_place *place)
{
    const struct wanted_band *found =
        wanted_bands_find(wanted, (place->band.start_hz + place->band.stop_hz) / 2);
    return found ? found : wanted_bands_find(wanted, place->peak_hz);
}

double wanted_band_dial_hz(const struct wanted_band *band, double frequency_hz)
{
    struct frequency_range range = band->range;
    double centre_hz = (range.start_hz + range.stop_hz) / 2;
    struct frequency_range sideband =
        mode_core(band->mode == MODE_LSB ? MODE_LSB : MODE_USB, centre_hz);
    if (band->is_channel)
        return frequency_hz > sideband.start_hz && frequency_hz < sideband.stop_hz ? centre_hz
                                                                                   : NAN;
    if (!(range.stop_hz - range.start_hz <= widest_ssb_channel_hz))
        return NAN;
    return band->mode == MODE_LSB ? range.stop_hz : range.start_hz;
}

#include "features/events/detect/peak.h"

#include <glib.h>
#include <string.h>

#include "base/level.h"
#include "dsp/carrier.h"
#include "dsp/window.h"

void peak_take(struct peak *peak, const struct grid *grid, const float *fft, uint32_t bin)
{
    struct band band = band_widen((struct band){bin, bin + 1}, PEAK_REACH_BINS, grid->bins);
    *peak = (struct peak){.power = fft[bin], .bin = bin};
    memcpy(peak->around + (PEAK_REACH_BINS + band.low - bin), fft + band.low,
           band_width(band) * sizeof *fft);
}

void peak_measure(const struct peak *peak, const struct grid *grid, struct event *event)
{
    double bin_hz = grid->sample_rate_hz / grid->bins;
    double peak_hz = event->tuning.frequency_hz + (peak->bin - grid->bins / 2.0) * bin_hz;
    struct frame_info info = {
        .bins = {peak_hz - PEAK_REACH_BINS * bin_hz, bin_hz, G_N_ELEMENTS(peak->around)},
        .noise_bandwidth_hz = window_noise_bins(WINDOW_HANN) * bin_hz,
        .ffts = 1};
    struct carrier carrier = {peak_hz, peak->power, false};
    /* A stronger neighbour belongs to another signal. */
    if (peak->power >= MAX(peak->around[PEAK_REACH_BINS - 1], peak->around[PEAK_REACH_BINS + 1]))
        carrier = carrier_estimate(&info, peak->around, PEAK_REACH_BINS);
    event->peak_dbfs = level_dbfs(carrier.power);
    event->peak_hz = carrier.frequency_hz;
}

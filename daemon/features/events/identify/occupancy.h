/* Where in a cut the signal's power lies, and how strong the noise is. Pure. */
#pragma once

#include "features/events/identify/identify.h"

/* Frequencies are offsets from the cut's centre. Power is on the scale of its samples. */
struct occupied_band {
    double center_hz, width_hz; /* holds 98 % of the power that stands out of the noise */
    double core_hz;             /* the width that holds 80 % */
    double centroid_hz;
    double power;
    double noise_per_hz;
};

/* The event lies in the samples from `first` up to `end`. False if nothing stands out. */
bool occupied_band_measure(const struct identify_input *input, size_t first, size_t end,
                           struct occupied_band *band);

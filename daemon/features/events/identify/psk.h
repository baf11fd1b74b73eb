/* Phase-shift keying of two, four or eight phases. Pure. */
#pragma once

#include "features/events/identify/baseband.h"

/* The baseband holds one unbroken transmission. Fills the findings only if it returns true. */
bool psk_identify(const struct baseband *baseband, const struct occupied_band *band,
                  struct findings *findings);

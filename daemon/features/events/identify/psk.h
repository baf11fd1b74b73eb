/* Phase-shift keying of two, four or eight phases. Pure. */
#pragma once

#include "features/events/identify/baseband.h"

/* The baseband holds one unbroken transmission, whose spectrum has its centroid at `centroid_hz`
 * from the centre. Fills the findings only if it returns true. */
bool psk_identify(const struct baseband *baseband, double centroid_hz, struct findings *findings);

/* Separates transmitters that were followed as one track, because their skirts touched. Runs on the
 * tracker's thread. */
#pragma once

#include "features/events/detect/track.h"

/* A track for each transmitter, in the order of their ends; NULL if there is only one. The last has
 * the id and key of the whole. The caller owns the result, which frees its tracks. */
GPtrArray *track_split(const struct track *track, const struct noise_floor *floor);

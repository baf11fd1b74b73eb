/* Which trails are one transmission: parts of the signal itself, such as the tones of FSK, or its
 * by-products, such as splatter and images. `trails` holds all that are under way, and owns them.
 */
#pragma once

#include "features/events/detect/track.h"

/* Merges its parts into `trail`, and removes them and its by-products. If it `goes_on`, they are
 * made steady instead. */
void track_merge_collect(const struct grid *grid, GPtrArray *tracks, struct track *track,
                         bool is_ongoing);

bool track_merge_is_spur(const struct grid *grid, const GPtrArray *tracks,
                         const struct track *track);

/* Merges a trail that has ended into another part of its transmission, if there is one. */
bool track_merge_into_other(const struct grid *grid, const GPtrArray *tracks,
                            const struct track *track);

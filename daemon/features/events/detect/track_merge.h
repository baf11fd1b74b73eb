/* Decides which tracks are one transmission. `tracks` holds and owns all that are under way. Runs
 * on the tracker's thread.
 *
 * Tracks are parts of one signal, such as the tones of FSK, if they alternate, or if they lie
 * within 130 kHz and start and end in the same millisecond. A track within the time of a much
 * stronger one is its spur (splatter, an image, a clipping product) if it lies in that one's
 * skirts, is near and barely above the threshold, or shares its edges. */
#pragma once

#include "features/events/detect/track.h"

/* Merges its other parts into `track`, and removes them and its spurs. If it `is_ongoing`, they are
 * marked continuous instead. */
void track_merge_collect(const struct grid *grid, GPtrArray *tracks, struct track *track,
                         bool is_ongoing);

bool track_merge_is_spur(const struct grid *grid, const GPtrArray *tracks,
                         const struct track *track);

/* Merges a track that has ended into another part of its transmission, if there is one. */
bool track_merge_into_other(const struct grid *grid, const GPtrArray *tracks,
                            const struct track *track);

/* Decides which tracks are one transmission. `tracks` holds and owns all that are under way. Runs
 * on the tracker's thread.
 *
 * Tracks are parts of one signal, such as the tones of FSK, if they alternate, or if they lie
 * within 130 kHz and start and end in the same millisecond, unless both could be calls. A track
 * within the time of a much stronger one is its spur (splatter, an image, a clipping product) if it
 * lies in that one's skirts, is near and barely above the threshold, or shares its edges. */
#pragma once

#include "features/events/detect/track.h"

/* Between the tones of FSK. */
#define USUAL_SHIFT_HZ 130e3
/* How much weaker an image is at least, and a product of clipping: a square wave's third harmonic
 * has a ninth of the power. */
#define FAR_SPUR_RATIO 100
#define CLIPPING_SPUR_RATIO 6

/* How much stronger a signal must be to have caused a rise of the whole band that began later. */
static inline float track_merge_splatter_ratio(bool is_clipped)
{
    return is_clipped ? CLIPPING_SPUR_RATIO : 3 * FAR_SPUR_RATIO;
}

/* Merges its other parts into `track`, and removes them and its spurs. If it `is_ongoing`, they are
 * marked continuous instead. */
void track_merge_collect(const struct grid *grid, GPtrArray *tracks, struct track *track,
                         bool is_ongoing);

bool track_merge_is_spur(const struct grid *grid, const GPtrArray *tracks,
                         const struct track *track, bool is_ongoing);

/* For a track that has ended as a spur: one that it lay beside keeps its cells, since a split may
 * yet show it to be a transmission. */
void track_merge_leave_cells(const struct grid *grid, const GPtrArray *tracks,
                             const struct track *spur);

/* Merges a track that has ended into another part of its transmission, if there is one. */
bool track_merge_into_other(const struct grid *grid, const GPtrArray *tracks,
                            const struct track *track);

/* For a track under way that has no key: that of its transmission, or 0 if it seems to be a spur.
 */
uint64_t track_merge_find_key(const struct grid *grid, const GPtrArray *tracks,
                              const struct track *track);

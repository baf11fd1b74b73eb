/* Links the clusters of successive slices into tracks, and reports each transmission once. Holds up
 * to 128 tracks. One thread for each instance. */
#pragma once

#include "features/events/detect/track.h"

/* Borrows `event`, whose samples and time count from the start of the run, and whose frequencies
 * count from the centre. `strength` is 1 for an event that only just reached the threshold. */
typedef void tracker_callback(void *context, const struct event *event, float strength);

struct tracker;

/* Borrows `floor`. The caller owns the result. */
struct tracker *tracker_create(const struct noise_floor *floor, tracker_callback *on_event,
                               void *context);
/* Accepts NULL, and reports nothing more. */
void tracker_destroy(struct tracker *tracker);

/* A wideband rise is an event too, if no cluster accounts for it. */
void tracker_step(struct tracker *tracker, const struct slice *slice,
                  const struct threshold *threshold, bool has_wideband_rise);
/* For each bin, 1 if an event had it in the last slice, else 0. */
const uint8_t *tracker_event_mask(const struct tracker *tracker);
/* The struct band of each signal that became continuous in the last slice. */
const GArray *tracker_new_continuous(const struct tracker *tracker);
/* Reports what is under way. The next slice is number 0. */
void tracker_end_run(struct tracker *tracker);

/* Whether a very strong burst is under way. */
bool tracker_has_strong_event(const struct tracker *tracker, const uint8_t *is_continuous);
/* Drops the tracks that began with that slice, which a change of gain caused. */
void tracker_drop_from(struct tracker *tracker, uint64_t slice_number);

/* How many signals were not tracked, because too many were on at once. */
uint64_t tracker_dropped(const struct tracker *tracker);

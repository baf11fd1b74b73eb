/* Links the clusters of successive slices into tracks, and reports each transmission once. Holds up
 * to 128 tracks. One thread for each instance. */
#pragma once

#include "features/events/detect/level_step.h"
#include "features/events/detect/long_events.h"

/* What was last seen in a bin. */
struct last_hit {
    uint64_t track_id; /* 0 for a signal that has no track */
    uint64_t until_slice;
    float power;
};

struct tracker {
    uint8_t *is_in_event; /* for each bin, 1 if an event had it in the last slice, else 0 */
    struct long_events *long_events;
    const struct run *run;
    struct noise_floor *floor;
    uint32_t hang_slices, max_slices;
    GPtrArray *tracks;
    GPtrArray *owners; /* the track of each cluster of the current slice, or NULL */
    struct last_hit *last_hits;
    uint64_t last_id, run_ffts;
};

/* Borrows `long_events` with its parts, and hands it each track that lasts 5 s. */
void tracker_init(struct tracker *tracker, struct long_events *long_events);
/* Reports nothing more. */
void tracker_clear(struct tracker *tracker);

/* A wideband rise is an event too, if no cluster accounts for it. `rise` is NULL without one. */
void tracker_step(struct tracker *tracker, const struct slice *slice,
                  const struct threshold *threshold, const struct level_step *rise);
/* Appends a struct event for each transmission that has lasted 0.5 s. Returns the first slice in
 * which another may have begun. */
uint64_t tracker_list(struct tracker *tracker, GArray *ongoing);
/* Reports what is under way. The next slice is number 0. */
void tracker_end_run(struct tracker *tracker);

/* Whether a very strong burst is under way. */
bool tracker_has_strong_event(const struct tracker *tracker, const uint8_t *is_continuous);
/* Drops the tracks that began with that slice, which a step of the whole band caused. */
void tracker_drop_from(struct tracker *tracker, uint64_t slice_number);
/* Hands the wideband rise under way to the long events. Returns false if there is none. */
bool tracker_hand_over_rise(struct tracker *tracker);

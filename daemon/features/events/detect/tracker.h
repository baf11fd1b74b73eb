/* Links the clusters of successive slices into tracks, and reports each transmission once. Holds up
 * to 128 tracks. One thread for each instance. */
#pragma once

#include "features/events/detect/track.h"

/* What was last seen in a bin. */
struct last_hit {
    uint64_t track_id; /* 0 for a signal that has no track */
    uint64_t until_slice;
    float power;
};

/* Its owner sets `origin`, and reads the two fields after it. */
struct tracker {
    struct event origin;    /* the time, first sample and centre frequency of the run */
    uint8_t *is_in_event;   /* for each bin, 1 if an event had it in the last slice, else 0 */
    GArray *new_continuous; /* the struct band of each signal that became continuous in it */

    const struct noise_floor *floor;
    struct event_sink *sink;
    uint32_t hang_slices, max_slices;
    GPtrArray *tracks;
    GPtrArray *owners; /* the track of each cluster of the current slice, or NULL */
    struct last_hit *last_hits;
    uint64_t last_id, run_ffts;
};

/* Borrows its arguments. */
void tracker_init(struct tracker *tracker, const struct noise_floor *floor,
                  struct event_sink *sink);
/* Reports nothing more. */
void tracker_clear(struct tracker *tracker);

/* A wideband rise is an event too, if no cluster accounts for it. */
void tracker_step(struct tracker *tracker, const struct slice *slice,
                  const struct threshold *threshold, bool has_wideband_rise);
/* Reports what is under way. The next slice is number 0. */
void tracker_end_run(struct tracker *tracker);

/* Whether a very strong burst is under way. */
bool tracker_has_strong_event(const struct tracker *tracker, const uint8_t *is_continuous);
/* Drops the tracks that began with that slice, which a change of gain caused. */
void tracker_drop_from(struct tracker *tracker, uint64_t slice_number);

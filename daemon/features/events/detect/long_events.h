/* Up to 128 transmissions that the noise floor has absorbed, each reported once when it ends. One
 * thread for each instance. */
#pragma once

#include "features/events/detect/long_event.h"

/* Its owner fills it in. All but `list` is borrowed. */
struct long_events {
    const struct run *run;
    struct noise_floor *floor;
    struct continuous_signals *signals;
    GPtrArray *list; /* owns each struct long_event */
};

/* Takes over from a track that has lasted. */
void long_events_add_track(struct long_events *events, const struct track *track);
/* Just after training on those means: watches the signals that were on throughout, in case they
 * end. */
void long_events_add_trained(struct long_events *events, const float *means, size_t count);

/* Returns whether a rise of the whole band has ended. */
bool long_events_step(struct long_events *events, struct slice_state *state);
/* Whether the track is only a long event that has swelled, or one of its clicks. */
bool long_events_explain(const struct long_events *events, const struct track *track);
/* Appends a struct event for each that is known to be a transmission. */
void long_events_list(const struct long_events *events, GArray *ongoing);
/* No more slices will continue these: reports what is under way. */
void long_events_end(struct long_events *events);

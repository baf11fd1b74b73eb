/* One transmission that the noise floor has absorbed, followed to its end. One thread for each
 * instance.
 *
 * The floor absorbs a signal after 5 s, so that bursts on and beside it are still found. This keeps
 * the floor from before, and compares the signal's band with that. It ends after the usual pause if
 * the signal stops, and after 1 s if it fades into the noise. */
#pragma once

#include "features/events/detect/continuous_signals.h"
#include "features/events/detect/track.h"

/* What the earlier stages have made of one slice. */
struct slice_state {
    const struct slice *slice;
    const struct threshold *threshold;
    const uint8_t *is_in_event;
    bool is_overloaded;       /* by a burst, so it says nothing about other signals */
    const GPtrArray *others;  /* all long events */
    float segments[SEGMENTS]; /* of the slice's mean, once `has_segments` */
    bool has_segments;
};

struct long_event {
    struct event event; /* its start, clipping and key */
    uint64_t end_sample;
    uint64_t taken_sample; /* where it took over from a track */
    bool has_begun;        /* false until a signal that was found in training shows in a slice */
    bool is_hidden; /* its start was not seen: it may be a station, so it counts only if it ends */
    bool is_doubtful; /* it may be a change of gain, so it too counts only if it ends */
    bool is_wideband, is_flat;
    bool has_ended;
    struct band core, band; /* where it began; with where it has drifted or spread to */
    float strength;
    struct peak peak;
    double *spectrum; /* power above `floor` in each bin, summed over slices */

    float *floor;
    float segments[SEGMENTS]; /* of the floor */
    bool is_noise_free;
    float noise, deviation; /* the floor's sum over the band, and that sum's standard deviation */
    float scale;            /* of the floor, where the noise has moved since */
    float power, highest;   /* above the floor in the band: the recent mean, and of any slice */
    float around;           /* the recent power in the band and its surroundings */
    float end_ratio;        /* of the whole band to the floor, for a wideband one */

    uint64_t slices;
    uint32_t absent_slices, slices_since_full;
    float absent_sum; /* of the power in the absent slices */
    bool was_absent;
};

/* The caller owns these results. */

/* Carries on from a track, before the floor absorbs that. */
struct long_event *long_event_from_track(const struct track *track, const struct run *run,
                                         const struct noise_floor *floor,
                                         const struct continuous_signals *signals);
/* For a signal that the floor has just been trained on, with that power in the band and that
 * noise in each bin beneath. NULL if it is too weak. */
struct long_event *long_event_from_floor(struct band band, float power, float noise,
                                         const struct run *run, const struct noise_floor *floor);
/* Accepts NULL. */
void long_event_destroy(struct long_event *signal);

void long_event_step(struct long_event *signal, struct slice_state *state, const struct run *run,
                     const struct noise_floor *floor);
/* Whether it has been gone for a pause, though it may not count as ended yet. */
bool long_event_is_gone(const struct long_event *signal, const struct grid *grid);
/* Adds what `other` has recorded. */
void long_event_absorb(struct long_event *signal, const struct long_event *other);
struct event long_event_measure(const struct long_event *signal, const struct grid *grid);

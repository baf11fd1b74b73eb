/* One signal followed from slice to slice, and its measurement. One thread for each instance.
 *
 * Its edges lie 13 dB down if it is strong and 5 dB down if it is weak. Its band holds 99 % of its
 * power. */
#pragma once

#include "features/events/detect/peak.h"
#include "features/events/detect/threshold.h"
#include "features/events/detect/timeline.h"
#include "features/events/detect/track_cells.h"
#include "features/events/event.h"

enum {
    /* A signal this near the start or end of a run may extend beyond it. */
    BORDER_FFTS = 3
};

/* Consecutive samples, from whose start slices are numbered, and where their events go. */
struct run {
    struct timeline timeline;
    uint64_t first_sample;
    struct iq_tuning tuning;
    struct event_sink *sink;
};

/* Of a step in the level of the whole band. */
enum step_cause {
    CAUSE_SIGNAL,
    CAUSE_UNKNOWN, /* a rise counts as a signal once it has ended */
    CAUSE_GAIN,
};

/* In FFTs from the start of the run; a window counts as lying at its middle. */
struct interval {
    double start, end;
};

struct track {
    uint64_t id;  /* from 1 */
    uint64_t key; /* shared by the parts of a transmission that is listed as under way; else 0 */
    uint64_t first_slice, last_slice;
    struct band band; /* of all its clusters */
    float strength;   /* the highest of any cluster */
    struct peak peak;
    float noise;              /* the highest floor under any cluster */
    float *spectrum;          /* power above the floor in each bin, summed over slices */
    GArray *envelope;         /* float: power above the floor in each FFT from the first slice on */
    struct track_cells cells; /* also those of its spurs */
    uint32_t slices;          /* in which it had a cluster */
    uint64_t masker;          /* the id of the latest track in whose skirts it lay, */
    uint32_t masked_slices;   /* and how often */
    bool is_wideband;         /* it is a rise of the whole band */
    enum step_cause cause;    /* of that, */
    uint32_t flat_slices;     /* and how often it was even */
    bool is_clipped;
    bool is_continuous; /* the floor has absorbed it: nothing more is recorded or reported */
};

/* The caller owns the result. */
struct track *track_create(const struct grid *grid, uint64_t id, uint64_t slice_number,
                           struct band band);
/* Accepts NULL. */
void track_destroy(struct track *track);

void track_add(struct track *track, const struct cluster *cluster, const struct slice *slice,
               const struct threshold *threshold, const struct noise_floor *floor);
/* Adds all that `other` has recorded. */
void track_absorb(struct track *track, const struct track *other);

/* Zero outside the track. */
float track_power_at(const struct track *track, int64_t fft);
struct interval track_interval(const struct track *track);
/* Whether it is a rise of the whole band that was mostly even. */
bool track_is_flat(const struct track *track);
/* Above the floor. */
double track_mean_power(const struct track *track);
/* Whether it was still clear of the noise just before its end, unlike one that fades. */
bool track_stops_abruptly(const struct track *track);
/* The power at which a signal's edge lies. */
float track_edge_level(float power, float noise);

/* It is truncated if it may have begun before the run. */
struct event track_measure(const struct track *track, const struct run *run,
                           const struct noise_floor *floor);

/* The parts of that, which need the event's tuning. */

/* Sets its duration from its samples, and its band and SNR from the power above `floor` in each
 * bin, summed over that many slices. */
void event_measure(struct event *event, const struct grid *grid, struct band band,
                   const float *spectrum, double slices, const float *floor);
struct band event_band(const struct grid *grid, const struct event *event);

/* Within a rise of the whole band, a bin above this holds another signal. */
float wideband_limit(const struct grid *grid, const float *bins);

/* Whether a signal of that strength passes the sink's margin. */
bool run_wants(const struct run *run, float strength);
/* Hands the event to the sink, if it does. */
void run_report(const struct run *run, const struct event *event, float strength);

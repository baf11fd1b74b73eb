#include "features/events/detect/tracker.h"

#include <string.h>

#include "features/events/detect/track_merge.h"

enum {
    MAX_TRACKS = 128,
    LINK_REACH_BINS = 2,
    /* Of the start or end of a run: a signal that near it may reach beyond. */
    BORDER_FFTS = 3,
    STEP_SLICES = 3,
};

/* A core this much stronger than what was there before is a new signal. */
static const float takeover_ratio = 100;
static const float strong_strength = 10;

/* What was last seen in a bin. */
struct trace {
    uint64_t track_id; /* 0 for a signal that is not followed */
    uint64_t until_slice;
    float power;
};

struct tracker {
    const struct floor *floor;
    tracker_callback *on_event;
    void *context;
    uint32_t hang_slices, longest_slices;
    GPtrArray *tracks;
    GPtrArray *owners; /* the trail of each core of the current slice, or NULL */
    GArray *settled;
    struct trace *traces;
    uint8_t *is_claimed;
    uint64_t last_id, dropped;
    uint64_t run_ffts;
};

struct tracker *tracker_create(const struct floor *floor, tracker_callback *on_event, void *context)
{
    const struct grid *grid = &floor->grid;
    struct tracker *tracker = g_new(struct tracker, 1);
    *tracker = (struct tracker){
        .floor = floor,
        .on_event = on_event,
        .context = context,
        .hang_slices = grid_slices_in(grid, LONGEST_PAUSE_S),
        .longest_slices = grid_slices_in(grid, EVENT_MAX_DURATION_S),
        .tracks = g_ptr_array_new_with_free_func((GDestroyNotify)track_destroy),
        .owners = g_ptr_array_new(),
        .settled = g_array_new(false, false, sizeof(struct band)),
        .traces = g_new0(struct trace, grid->bins),
        .is_claimed = g_new0(uint8_t, grid->bins),
    };
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    g_ptr_array_unref(tracker->tracks);
    g_ptr_array_unref(tracker->owners);
    g_array_unref(tracker->settled);
    g_free(tracker->traces);
    g_free(tracker->is_claimed);
    g_free(tracker);
}

static struct track *track_at(const struct tracker *tracker, guint index)
{
    return tracker->tracks->pdata[index];
}

/* ---- Linking ---- */

/* The strongest that is recent and near, or NULL. */
static const struct trace *find_trace(const struct tracker *tracker, const struct core *core,
                                      uint64_t slice_number)
{
    struct band near = band_widen(core->band, LINK_REACH_BINS, tracker->floor->grid.bins);
    const struct trace *best = NULL;
    for (const struct trace *trace = tracker->traces + near.low;
         trace < tracker->traces + near.high; trace++)
        if (slice_number < trace->until_slice && (!best || trace->power > best->power))
            best = trace;
    return best && best->power * takeover_ratio > core->peak ? best : NULL;
}

static struct track *find_owner(const struct tracker *tracker, const struct core *core,
                                const struct trace *trace)
{
    struct track *steady = NULL;
    for (guint i = 0; i < tracker->tracks->len; i++) {
        struct track *track = track_at(tracker, i);
        if (trace && track->id == trace->track_id)
            return track;
        if (track->is_steady && !track->is_wide && core->peak_bin >= track->band.low &&
            core->peak_bin < track->band.high && core->peak < 2 * track->peak)
            steady = track;
    }
    return steady;
}

static struct track *begin_track(struct tracker *tracker, uint64_t slice_number, struct band band)
{
    if (tracker->tracks->len >= MAX_TRACKS)
        return NULL;
    struct track *track =
        track_create(&tracker->floor->grid, ++tracker->last_id, slice_number, band);
    g_ptr_array_add(tracker->tracks, track);
    return track;
}

static struct track *link_core(struct tracker *tracker, const struct core *core,
                               uint64_t slice_number)
{
    const struct trace *trace = find_trace(tracker, core, slice_number);
    struct track *owner = find_owner(tracker, core, trace);
    if (owner || core->strength < 1)
        return owner;
    owner = begin_track(tracker, slice_number, core->band);
    tracker->dropped += !owner && !trace;
    return owner;
}

static void leave_traces(struct tracker *tracker, const struct core *core,
                         const struct track *owner, uint64_t slice_number, const struct scan *scan)
{
    for (size_t bin = core->band.low; bin < core->band.high; bin++) {
        struct trace *trace = &tracker->traces[bin];
        float power = scan->mean[bin] - tracker->floor->level[bin];
        /* The tail of a pulse must not make the next pulse look like a new signal. */
        if (owner && trace->track_id == owner->id && slice_number < trace->until_slice)
            power = MAX(power, trace->power / 2);
        *trace =
            (struct trace){owner ? owner->id : 0, slice_number + tracker->hang_slices + 1, power};
    }
    if (owner && !owner->is_steady)
        memset(tracker->is_claimed + core->band.low, 1, band_width(core->band));
}

static void follow_cores(struct tracker *tracker, const struct slice *slice,
                         const struct scan *scan)
{
    const struct core *cores = (const struct core *)scan->cores->data;
    g_ptr_array_set_size(tracker->owners, 0);
    for (guint i = 0; i < scan->cores->len; i++)
        g_ptr_array_add(tracker->owners, link_core(tracker, &cores[i], slice->number));

    for (guint i = 0; i < scan->cores->len; i++) {
        struct track *owner = tracker->owners->pdata[i];
        const struct track *host = tracker->owners->pdata[cores[i].leader];
        if (owner || cores[i].strength >= 1)
            leave_traces(tracker, &cores[i], owner, slice->number, scan);
        if (!owner)
            continue;
        track_add(owner, &cores[i], slice, scan, tracker->floor);
        if (host && host != owner) {
            owner->host = host->id;
            owner->hosted_slices++;
        }
    }
}

static void follow_lift(struct tracker *tracker, const struct slice *slice, const struct scan *scan)
{
    struct core whole = {.band = {0, scan->grid.bins}, .strength = scan->lift};
    float noise = band_sum(whole.band, tracker->floor->level), in_cores = 0;
    for (guint i = 0; i < scan->cores->len; i++) {
        struct band band = g_array_index(scan->cores, struct core, i).band;
        in_cores += band_sum(band, scan->mean) - band_sum(band, tracker->floor->level);
    }
    if (2 * in_cores > band_sum(whole.band, scan->mean) - noise)
        return;

    struct track *wide = NULL;
    for (guint i = 0; i < tracker->tracks->len; i++)
        wide = track_at(tracker, i)->is_wide ? track_at(tracker, i) : wide;
    if (!wide && !(wide = begin_track(tracker, slice->number, whole.band)))
        return;
    wide->is_wide = true;
    track_add(wide, &whole, slice, scan, tracker->floor);
}

/* ---- Ending ---- */

static void report(struct tracker *tracker, const struct track *track, bool goes_on)
{
    bool began_before = track_extent(track).start < BORDER_FFTS;
    /* Such a signal has always been there, and such a lift is a change of gain. */
    if (track->is_steady || (goes_on && (began_before || track->is_wide)))
        return;
    struct event event = track_measure(track, tracker->floor);
    event.is_truncated = goes_on || began_before;
    tracker->on_event(tracker->context, &event, track->strength);
}

static void settle(struct tracker *tracker, struct track *track)
{
    const struct grid *grid = &tracker->floor->grid;
    track_merge_gather(grid, tracker->tracks, track, true);
    if (!track_merge_is_by_product(grid, tracker->tracks, track))
        report(tracker, track, true);
    track->is_steady = true;
    if (!track->is_wide)
        g_array_append_val(tracker->settled, track->band);
}

static void finish(struct tracker *tracker, struct track *track, bool run_has_ended)
{
    const struct grid *grid = &tracker->floor->grid;
    if (!track->is_steady) {
        track_merge_gather(grid, tracker->tracks, track, false);
        bool is_cut =
            run_has_ended && track_extent(track).end + BORDER_FFTS > (double)tracker->run_ffts;
        if (!track_merge_is_by_product(grid, tracker->tracks, track) &&
            !track_merge_hand_over(grid, tracker->tracks, track))
            report(tracker, track, is_cut);
    }
    g_ptr_array_remove(tracker->tracks, track);
}

/* Of those last seen before that slice: the one that ended first, and of equals the strongest. */
static struct track *next_to_finish(const struct tracker *tracker, uint64_t slice_number)
{
    struct track *next = NULL;
    for (guint i = 0; i < tracker->tracks->len; i++) {
        struct track *track = track_at(tracker, i);
        if (track->last_slice < slice_number &&
            (!next || track->last_slice < next->last_slice ||
             (track->last_slice == next->last_slice && track->peak > next->peak)))
            next = track;
    }
    return next;
}

void tracker_step(struct tracker *tracker, const struct slice *slice, const struct scan *scan,
                  bool is_lifted)
{
    memset(tracker->is_claimed, 0, scan->grid.bins);
    g_array_set_size(tracker->settled, 0);
    tracker->run_ffts = slice->number * SLICE_FFTS + slice->fft_count;
    follow_cores(tracker, slice, scan);
    if (is_lifted)
        follow_lift(tracker, slice, scan);

    uint64_t slices = slice->number + 1;
    for (struct track *track;
         (track = next_to_finish(tracker, slices - MIN(slices, tracker->hang_slices)));)
        finish(tracker, track, false);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        struct track *track = track_at(tracker, i);
        if (!track->is_steady && track->last_slice - track->first_slice >= tracker->longest_slices)
            settle(tracker, track);
    }
}

void tracker_end_run(struct tracker *tracker)
{
    for (struct track *track; (track = next_to_finish(tracker, UINT64_MAX));)
        finish(tracker, track, true);
    memset(tracker->traces, 0, tracker->floor->grid.bins * sizeof *tracker->traces);
}

const uint8_t *tracker_claims(const struct tracker *tracker)
{
    return tracker->is_claimed;
}

const GArray *tracker_settled(const struct tracker *tracker)
{
    return tracker->settled;
}

bool tracker_has_strong_event(const struct tracker *tracker, const uint8_t *is_station)
{
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const struct track *track = track_at(tracker, i);
        if (!track->is_wide && !track->is_steady && !is_station[track->peak_bin] &&
            track->strength > strong_strength)
            return true;
    }
    return false;
}

void tracker_drop_from(struct tracker *tracker, uint64_t slice_number)
{
    for (guint i = tracker->tracks->len; i-- > 0;) {
        const struct track *track = track_at(tracker, i);
        bool began_with_it = track->first_slice + STEP_SLICES >= slice_number &&
                             track->first_slice <= slice_number + STEP_SLICES;
        if (track->is_wide || began_with_it)
            g_ptr_array_remove_index(tracker->tracks, i);
    }
}

uint64_t tracker_dropped(const struct tracker *tracker)
{
    return tracker->dropped;
}

#include "features/events/detect/tracker.h"

#include <string.h>

#include "features/events/detect/track_merge.h"

enum {
    MAX_TRAILS = 128,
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
    uint64_t trail_id; /* 0 for a signal that is not followed */
    uint64_t until_slice;
    float power;
};

struct tracker {
    const struct floor *floor;
    tracker_callback *on_event;
    void *context;
    uint32_t hang_slices, longest_slices;
    GPtrArray *trails;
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
        .trails = g_ptr_array_new_with_free_func((GDestroyNotify)trail_destroy),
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
    g_ptr_array_unref(tracker->trails);
    g_ptr_array_unref(tracker->owners);
    g_array_unref(tracker->settled);
    g_free(tracker->traces);
    g_free(tracker->is_claimed);
    g_free(tracker);
}

static struct trail *trail_at(const struct tracker *tracker, guint index)
{
    return tracker->trails->pdata[index];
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

static struct trail *find_owner(const struct tracker *tracker, const struct core *core,
                                const struct trace *trace)
{
    struct trail *steady = NULL;
    for (guint i = 0; i < tracker->trails->len; i++) {
        struct trail *trail = trail_at(tracker, i);
        if (trace && trail->id == trace->trail_id)
            return trail;
        if (trail->is_steady && !trail->is_wide && core->peak_bin >= trail->band.low &&
            core->peak_bin < trail->band.high && core->peak < 2 * trail->peak)
            steady = trail;
    }
    return steady;
}

static struct trail *begin_trail(struct tracker *tracker, uint64_t slice_number, struct band band)
{
    if (tracker->trails->len >= MAX_TRAILS)
        return NULL;
    struct trail *trail =
        trail_create(&tracker->floor->grid, ++tracker->last_id, slice_number, band);
    g_ptr_array_add(tracker->trails, trail);
    return trail;
}

static struct trail *link_core(struct tracker *tracker, const struct core *core,
                               uint64_t slice_number)
{
    const struct trace *trace = find_trace(tracker, core, slice_number);
    struct trail *owner = find_owner(tracker, core, trace);
    if (owner || core->strength < 1)
        return owner;
    owner = begin_trail(tracker, slice_number, core->band);
    tracker->dropped += !owner && !trace;
    return owner;
}

static void leave_traces(struct tracker *tracker, const struct core *core,
                         const struct trail *owner, uint64_t slice_number, const struct scan *scan)
{
    for (size_t bin = core->band.low; bin < core->band.high; bin++) {
        struct trace *trace = &tracker->traces[bin];
        float power = scan->mean[bin] - tracker->floor->level[bin];
        /* The tail of a pulse must not make the next pulse look like a new signal. */
        if (owner && trace->trail_id == owner->id && slice_number < trace->until_slice)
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
        struct trail *owner = tracker->owners->pdata[i];
        const struct trail *host = tracker->owners->pdata[cores[i].leader];
        if (owner || cores[i].strength >= 1)
            leave_traces(tracker, &cores[i], owner, slice->number, scan);
        if (!owner)
            continue;
        trail_add(owner, &cores[i], slice, scan, tracker->floor);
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

    struct trail *wide = NULL;
    for (guint i = 0; i < tracker->trails->len; i++)
        wide = trail_at(tracker, i)->is_wide ? trail_at(tracker, i) : wide;
    if (!wide && !(wide = begin_trail(tracker, slice->number, whole.band)))
        return;
    wide->is_wide = true;
    trail_add(wide, &whole, slice, scan, tracker->floor);
}

/* ---- Ending ---- */

static void report(struct tracker *tracker, const struct trail *trail, bool goes_on)
{
    bool began_before = trail_extent(trail).start < BORDER_FFTS;
    /* Such a signal has always been there, and such a lift is a change of gain. */
    if (trail->is_steady || (goes_on && (began_before || trail->is_wide)))
        return;
    struct event event = trail_measure(trail, tracker->floor);
    event.is_truncated = goes_on || began_before;
    tracker->on_event(tracker->context, &event, trail->strength);
}

static void settle(struct tracker *tracker, struct trail *trail)
{
    const struct grid *grid = &tracker->floor->grid;
    kinship_gather(grid, tracker->trails, trail, true);
    if (!kinship_is_by_product(grid, tracker->trails, trail))
        report(tracker, trail, true);
    trail->is_steady = true;
    if (!trail->is_wide)
        g_array_append_val(tracker->settled, trail->band);
}

static void finish(struct tracker *tracker, struct trail *trail, bool run_has_ended)
{
    const struct grid *grid = &tracker->floor->grid;
    if (!trail->is_steady) {
        kinship_gather(grid, tracker->trails, trail, false);
        bool is_cut =
            run_has_ended && trail_extent(trail).end + BORDER_FFTS > (double)tracker->run_ffts;
        if (!kinship_is_by_product(grid, tracker->trails, trail) &&
            !kinship_hand_over(grid, tracker->trails, trail))
            report(tracker, trail, is_cut);
    }
    g_ptr_array_remove(tracker->trails, trail);
}

/* Of those last seen before that slice: the one that ended first, and of equals the strongest. */
static struct trail *next_to_finish(const struct tracker *tracker, uint64_t slice_number)
{
    struct trail *next = NULL;
    for (guint i = 0; i < tracker->trails->len; i++) {
        struct trail *trail = trail_at(tracker, i);
        if (trail->last_slice < slice_number &&
            (!next || trail->last_slice < next->last_slice ||
             (trail->last_slice == next->last_slice && trail->peak > next->peak)))
            next = trail;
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
    for (struct trail *trail;
         (trail = next_to_finish(tracker, slices - MIN(slices, tracker->hang_slices)));)
        finish(tracker, trail, false);
    for (guint i = 0; i < tracker->trails->len; i++) {
        struct trail *trail = trail_at(tracker, i);
        if (!trail->is_steady && trail->last_slice - trail->first_slice >= tracker->longest_slices)
            settle(tracker, trail);
    }
}

void tracker_end_run(struct tracker *tracker)
{
    for (struct trail *trail; (trail = next_to_finish(tracker, UINT64_MAX));)
        finish(tracker, trail, true);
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
    for (guint i = 0; i < tracker->trails->len; i++) {
        const struct trail *trail = trail_at(tracker, i);
        if (!trail->is_wide && !trail->is_steady && !is_station[trail->peak_bin] &&
            trail->strength > strong_strength)
            return true;
    }
    return false;
}

void tracker_drop_from(struct tracker *tracker, uint64_t slice_number)
{
    for (guint i = tracker->trails->len; i-- > 0;) {
        const struct trail *trail = trail_at(tracker, i);
        bool began_with_it = trail->first_slice + STEP_SLICES >= slice_number &&
                             trail->first_slice <= slice_number + STEP_SLICES;
        if (trail->is_wide || began_with_it)
            g_ptr_array_remove_index(tracker->trails, i);
    }
}

uint64_t tracker_dropped(const struct tracker *tracker)
{
    return tracker->dropped;
}

#include "features/events/detect/tracker.h"

#include <string.h>

#include "features/events/detect/track_merge.h"
#include "features/events/detect/track_split.h"

enum {
    MAX_TRACKS = 128,
    LINK_REACH_BINS = 2,
    STEP_SLICES = 3,
};

/* A cluster this much stronger than what was there before is a new signal. */
static const float takeover_ratio = 100;
static const float strong_strength = 10;
static const double min_listed_s = 0.5;
/* A track this long that stops is a transmission, however busy its channel is. */
static const double min_transmission_s = 0.05;

void tracker_init(struct tracker *tracker, struct long_events *long_events)
{
    const struct grid *grid = &long_events->floor->grid;
    *tracker = (struct tracker){
        .long_events = long_events,
        .run = long_events->run,
        .floor = long_events->floor,
        .hang_slices = grid_slices_in(grid, MAX_PAUSE_S),
        .max_slices = grid_slices_in(grid, NOISE_FLOOR_ABSORBS_S),
        .tracks = g_ptr_array_new_with_free_func((GDestroyNotify)track_destroy),
        .owners = g_ptr_array_new(),
        .last_hits = g_new0(struct last_hit, grid->bins),
        .is_in_event = g_new0(uint8_t, grid->bins),
    };
}

void tracker_clear(struct tracker *tracker)
{
    g_ptr_array_unref(tracker->tracks);
    g_ptr_array_unref(tracker->owners);
    g_free(tracker->last_hits);
    g_free(tracker->is_in_event);
}

static struct track *track_at(const struct tracker *tracker, guint index)
{
    return tracker->tracks->pdata[index];
}

/* ---- Linking ---- */

/* The strongest that is recent and near, or NULL. */
static const struct last_hit *find_last_hit(const struct tracker *tracker,
                                            const struct cluster *cluster, uint64_t slice_number)
{
    struct band near = band_widen(cluster->band, LINK_REACH_BINS, tracker->floor->grid.bins);
    const struct last_hit *best = NULL;
    for (const struct last_hit *last_hit = tracker->last_hits + near.low;
         last_hit < tracker->last_hits + near.high; last_hit++)
        if (slice_number < last_hit->until_slice && (!best || last_hit->power > best->power))
            best = last_hit;
    return best && best->power * takeover_ratio > cluster->peak ? best : NULL;
}

static struct track *find_owner(const struct tracker *tracker, const struct cluster *cluster,
                                const struct last_hit *last_hit)
{
    struct track *continuous = NULL;
    for (guint i = 0; i < tracker->tracks->len; i++) {
        struct track *track = track_at(tracker, i);
        if (last_hit && track->id == last_hit->track_id)
            return track;
        if (track->is_continuous && !track->is_wideband && cluster->peak_bin >= track->band.low &&
            cluster->peak_bin < track->band.high && cluster->peak < 2 * track->peak.power)
            continuous = track;
    }
    return continuous;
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

static struct track *link_cluster(struct tracker *tracker, const struct cluster *cluster,
                                  uint64_t slice_number)
{
    const struct last_hit *last_hit = find_last_hit(tracker, cluster, slice_number);
    struct track *owner = find_owner(tracker, cluster, last_hit);
    if (owner || cluster->strength < 1)
        return owner;
    owner = begin_track(tracker, slice_number, cluster->band);
    tracker->run->sink->dropped += !owner && !last_hit;
    return owner;
}

static void record_hits(struct tracker *tracker, const struct cluster *cluster,
                        const struct track *owner, uint64_t slice_number,
                        const struct threshold *threshold)
{
    for (size_t bin = cluster->band.low; bin < cluster->band.high; bin++) {
        struct last_hit *last_hit = &tracker->last_hits[bin];
        float power = threshold->mean[bin] - tracker->floor->level[bin];
        /* The tail of a pulse must not make the next pulse look like a new signal. */
        if (owner && last_hit->track_id == owner->id && slice_number < last_hit->until_slice)
            power = MAX(power, last_hit->power / 2);
        *last_hit = (struct last_hit){owner ? owner->id : 0,
                                      slice_number + tracker->hang_slices + 1, power};
    }
    if (owner && !owner->is_continuous)
        memset(tracker->is_in_event + cluster->band.low, 1, band_width(cluster->band));
}

static void follow_clusters(struct tracker *tracker, const struct slice *slice,
                            const struct threshold *threshold)
{
    const struct cluster *clusters = (const struct cluster *)threshold->clusters->data;
    g_ptr_array_set_size(tracker->owners, 0);
    for (guint i = 0; i < threshold->clusters->len; i++)
        g_ptr_array_add(tracker->owners, link_cluster(tracker, &clusters[i], slice->number));

    for (guint i = 0; i < threshold->clusters->len; i++) {
        struct track *owner = tracker->owners->pdata[i];
        const struct track *masker = tracker->owners->pdata[clusters[i].dominant];
        if (owner || clusters[i].strength >= 1)
            record_hits(tracker, &clusters[i], owner, slice->number, threshold);
        if (!owner)
            continue;
        track_add(owner, &clusters[i], slice, threshold, tracker->floor);
        if (masker && masker != owner) {
            owner->masker = masker->id;
            owner->masked_slices++;
        }
    }
}

static bool began_with(const struct track *track, uint64_t slice_number)
{
    return track->first_slice + STEP_SLICES >= slice_number &&
           track->first_slice <= slice_number + STEP_SLICES;
}

static struct track *find_wideband(const struct tracker *tracker)
{
    for (guint i = 0; i < tracker->tracks->len; i++)
        if (track_at(tracker, i)->is_wideband)
            return track_at(tracker, i);
    return NULL;
}

static void follow_wideband_rise(struct tracker *tracker, const struct slice *slice,
                                 const struct threshold *threshold, const struct level_step *rise)
{
    struct cluster whole = {.band = {0, threshold->grid.bins},
                            .strength = threshold->wideband_ratio};
    float rest =
        band_sum(whole.band, threshold->mean) - band_sum(whole.band, tracker->floor->level);
    float in_all = 0, in_new = 0;
    for (guint i = 0; i < threshold->clusters->len; i++) {
        struct band band = g_array_index(threshold->clusters, struct cluster, i).band;
        const struct track *owner = tracker->owners->pdata[i];
        float power = band_sum(band, threshold->mean) - band_sum(band, tracker->floor->level);
        rest -= power;
        in_all += power;
        in_new += !owner || began_with(owner, rise->first_slice) ? power : 0;
    }
    if (in_new > rest ||
        in_all > rest * (threshold->is_flat ? track_merge_splatter_ratio(slice->is_clipped) : 1))
        return;

    struct track *wideband = find_wideband(tracker);
    if (!wideband && !(wideband = begin_track(tracker, slice->number, whole.band)))
        return;
    wideband->is_wideband = true;
    wideband->cause = rise->cause;
    wideband->flat_slices += threshold->is_flat;
    track_add(wideband, &whole, slice, threshold, tracker->floor);
}

/* ---- Ending ---- */

static bool is_transmission(const struct tracker *tracker, const struct track *track,
                            bool is_ongoing)
{
    return track->cause != CAUSE_GAIN &&
           !track_merge_is_spur(&tracker->floor->grid, tracker->tracks, track, is_ongoing) &&
           !long_events_explain(tracker->long_events, track);
}

static void report(struct tracker *tracker, const struct track *track, bool run_has_ended)
{
    bool is_cut =
        run_has_ended && track_interval(track).end + BORDER_FFTS > (double)tracker->run_ffts;
    const struct grid *grid = &tracker->floor->grid;
    struct event event = track_measure(track, tracker->run, tracker->floor);
    /* A signal that fills its run is continuous, and a rise that stays may be a change of gain. */
    if (is_cut && (event.is_truncated || track->cause != CAUSE_SIGNAL))
        return;
    event.is_truncated |= is_cut;
    run_report(tracker->run, &event, track->strength);
    if (!is_cut && event.duration_s > min_transmission_s && track_stops_abruptly(track)) {
        struct band band = band_widen(track->band, LINK_REACH_BINS, grid->bins);
        memset(tracker->floor->busy_slices + band.low, 0, band_width(band) * sizeof(float));
    }
}

static void report_parts(struct tracker *tracker, const struct track *track, bool run_has_ended)
{
    g_autoptr(GPtrArray) parts = track_split(track, tracker->floor);
    if (!parts)
        report(tracker, track, run_has_ended);
    for (guint i = 0; parts && i < parts->len; i++)
        report(tracker, parts->pdata[i], run_has_ended);
}

static void make_continuous(struct tracker *tracker, struct track *track)
{
    track_merge_collect(&tracker->floor->grid, tracker->tracks, track, true);
    if (is_transmission(tracker, track, true))
        long_events_add_track(tracker->long_events, track);
    track->is_continuous = true;
    track_cells_give_up(&track->cells);
    if (!track->is_wideband)
        continuous_signals_add(tracker->long_events->signals, tracker->floor, track->band);
}

/* A tone of the track that has ended may have been taken for a part of a longer neighbour. */
static void free_ended_parts(struct tracker *tracker, const struct track *track)
{
    uint32_t reach = grid_bins_in(&tracker->floor->grid, USUAL_SHIFT_HZ);
    for (guint i = tracker->tracks->len; i-- > 0 && track->strength > strong_strength;) {
        struct track *other = track_at(tracker, i);
        if (other->last_slice <= track->last_slice + 1 || other->first_slice > track->last_slice ||
            band_gap(other->band, track->band) > reach)
            continue;
        g_autoptr(GPtrArray) parts = track_split(other, tracker->floor);
        if (!parts || parts->len != 2 ||
            ((struct track *)parts->pdata[0])->last_slice > track->last_slice + 1)
            continue;
        struct track *rest = g_ptr_array_steal_index(parts, 1),
                     *ended = g_ptr_array_steal_index(parts, 0);
        rest->last_slice = other->last_slice;
        ended->id = ++tracker->last_id;
        track_destroy(other);
        tracker->tracks->pdata[i] = rest;
        g_ptr_array_add(tracker->tracks, ended);
    }
}

static void finish(struct tracker *tracker, struct track *track, bool run_has_ended)
{
    const struct grid *grid = &tracker->floor->grid;
    if (!track->is_continuous) {
        free_ended_parts(tracker, track);
        track_merge_collect(grid, tracker->tracks, track, false);
        if (!is_transmission(tracker, track, false))
            track_merge_leave_cells(grid, tracker->tracks, track);
        else if (!track_merge_into_other(grid, tracker->tracks, track))
            report_parts(tracker, track, run_has_ended);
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
             (track->last_slice == next->last_slice && track->peak.power > next->peak.power)))
            next = track;
    }
    return next;
}

void tracker_step(struct tracker *tracker, const struct slice *slice,
                  const struct threshold *threshold, const struct level_step *rise)
{
    memset(tracker->is_in_event, 0, threshold->grid.bins);
    tracker->run_ffts = slice->number * SLICE_FFTS + slice->fft_count;
    follow_clusters(tracker, slice, threshold);
    if (rise)
        follow_wideband_rise(tracker, slice, threshold, rise);

    uint64_t slices = slice->number + 1;
    for (struct track *track;
         (track = next_to_finish(tracker, slices - MIN(slices, tracker->hang_slices)));)
        finish(tracker, track, false);
    for (guint i = 0; i < tracker->tracks->len; i++) {
        struct track *track = track_at(tracker, i);
        if (!track->is_continuous && track->last_slice - track->first_slice >= tracker->max_slices)
            make_continuous(tracker, track);
    }
}

void tracker_end_run(struct tracker *tracker)
{
    for (struct track *track; (track = next_to_finish(tracker, UINT64_MAX));)
        finish(tracker, track, true);
    memset(tracker->last_hits, 0, tracker->floor->grid.bins * sizeof *tracker->last_hits);
}

bool tracker_has_strong_event(const struct tracker *tracker, const uint8_t *is_continuous)
{
    for (guint i = 0; i < tracker->tracks->len; i++) {
        const struct track *track = track_at(tracker, i);
        if (!track->is_wideband && !track->is_continuous && !is_continuous[track->peak.bin] &&
            track->strength > strong_strength)
            return true;
    }
    return false;
}

void tracker_drop_from(struct tracker *tracker, uint64_t slice_number)
{
    for (guint i = tracker->tracks->len; i-- > 0;) {
        const struct track *track = track_at(tracker, i);
        if (track->is_wideband || began_with(track, slice_number))
            g_ptr_array_remove_index(tracker->tracks, i);
    }
}

bool tracker_hand_over_rise(struct tracker *tracker)
{
    struct track *track = find_wideband(tracker);
    if (track && !track->is_continuous)
        make_continuous(tracker, track);
    return track != NULL;
}

/* ---- Under way ---- */

/* Measures the tracks that share its key, unless an earlier one has. */
static void list_transmission(const struct tracker *tracker, guint index, GArray *ongoing)
{
    const struct track *first = track_at(tracker, index);
    struct track *whole = track_create(&tracker->floor->grid, 0, first->first_slice, first->band);
    track_cells_give_up(&whole->cells);
    bool is_listed = false;
    for (guint i = 0; i < tracker->tracks->len && !is_listed; i++) {
        const struct track *part = track_at(tracker, i);
        if (part->key != first->key)
            continue;
        is_listed = i < index || part->is_continuous;
        if (!is_listed)
            track_absorb(whole, part);
    }
    if (!is_listed && run_wants(tracker->run, whole->strength)) {
        struct event event = track_measure(whole, tracker->run, tracker->floor);
        if (!event.is_truncated)
            g_array_append_val(ongoing, event);
    }
    track_destroy(whole);
}

uint64_t tracker_list(struct tracker *tracker, GArray *ongoing)
{
    const struct grid *grid = &tracker->floor->grid;
    uint64_t now = tracker->run_ffts / SLICE_FFTS, settled = now;
    for (guint i = 0; i < tracker->tracks->len; i++) {
        struct track *track = track_at(tracker, i);
        if (track->key || track->is_continuous || track->cause == CAUSE_GAIN)
            continue;
        if (now - track->first_slice < grid_slices_in(grid, min_listed_s))
            settled = MIN(settled, track->first_slice);
        else if (!long_events_explain(tracker->long_events, track))
            track->key = track_merge_find_key(grid, tracker->tracks, track);
    }
    for (guint i = 0; i < tracker->tracks->len; i++)
        if (track_at(tracker, i)->key && !track_at(tracker, i)->is_continuous)
            list_transmission(tracker, i, ongoing);
    return settled;
}

#include "features/events/detect/tracker.h"

#include <math.h>
#include <string.h>

#include "features/events/detect/track_merge.h"

enum {
    MAX_TRACKS = 128,
    LINK_REACH_BINS = 2,
    /* A signal this near the start or end of a run may extend beyond it. */
    BORDER_FFTS = 3,
    STEP_SLICES = 3,
};

/* A cluster this much stronger than what was there before is a new signal. */
static const float takeover_ratio = 100;
static const float strong_strength = 10;

void tracker_init(struct tracker *tracker, const struct noise_floor *floor, struct event_sink *sink)
{
    const struct grid *grid = &floor->grid;
    *tracker = (struct tracker){
        .floor = floor,
        .sink = sink,
        .hang_slices = grid_slices_in(grid, MAX_PAUSE_S),
        .max_slices = grid_slices_in(grid, EVENT_MAX_DURATION_S),
        .tracks = g_ptr_array_new_with_free_func((GDestroyNotify)track_destroy),
        .owners = g_ptr_array_new(),
        .new_continuous = g_array_new(false, false, sizeof(struct band)),
        .last_hits = g_new0(struct last_hit, grid->bins),
        .is_in_event = g_new0(uint8_t, grid->bins),
    };
}

void tracker_clear(struct tracker *tracker)
{
    g_ptr_array_unref(tracker->tracks);
    g_ptr_array_unref(tracker->owners);
    g_array_unref(tracker->new_continuous);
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
            cluster->peak_bin < track->band.high && cluster->peak < 2 * track->peak)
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
    tracker->sink->dropped += !owner && !last_hit;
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

static void follow_wideband_rise(struct tracker *tracker, const struct slice *slice,
                                 const struct threshold *threshold)
{
    struct cluster whole = {.band = {0, threshold->grid.bins},
                            .strength = threshold->wideband_ratio};
    float noise = band_sum(whole.band, tracker->floor->level), in_clusters = 0;
    for (guint i = 0; i < threshold->clusters->len; i++) {
        struct band band = g_array_index(threshold->clusters, struct cluster, i).band;
        in_clusters += band_sum(band, threshold->mean) - band_sum(band, tracker->floor->level);
    }
    if (2 * in_clusters > band_sum(whole.band, threshold->mean) - noise)
        return;

    struct track *wideband = NULL;
    for (guint i = 0; i < tracker->tracks->len; i++)
        wideband = track_at(tracker, i)->is_wideband ? track_at(tracker, i) : wideband;
    if (!wideband && !(wideband = begin_track(tracker, slice->number, whole.band)))
        return;
    wideband->is_wideband = true;
    track_add(wideband, &whole, slice, threshold, tracker->floor);
}

/* ---- Ending ---- */

static void report(struct tracker *tracker, const struct track *track, bool is_ongoing)
{
    bool began_before = track_interval(track).start < BORDER_FFTS;
    /* A signal that fills its run is continuous, and a wideband rise that lasts is a change of
     * gain. */
    if (track->is_continuous || (is_ongoing && (began_before || track->is_wideband)) ||
        track->strength < pow(10, tracker->sink->margin_db / 10))
        return;
    struct event event = track_measure(track, tracker->floor);
    event.is_truncated = is_ongoing || began_before;
    event.time_s += tracker->origin.time_s;
    event.first_sample += tracker->origin.first_sample;
    event.frequency_hz += tracker->origin.frequency_hz;
    event.peak_hz += tracker->origin.frequency_hz;
    tracker->sink->on_event(tracker->sink->context, &event);
}

static void make_continuous(struct tracker *tracker, struct track *track)
{
    const struct grid *grid = &tracker->floor->grid;
    track_merge_collect(grid, tracker->tracks, track, true);
    if (!track_merge_is_spur(grid, tracker->tracks, track))
        report(tracker, track, true);
    track->is_continuous = true;
    if (!track->is_wideband)
        g_array_append_val(tracker->new_continuous, track->band);
}

static void finish(struct tracker *tracker, struct track *track, bool run_has_ended)
{
    const struct grid *grid = &tracker->floor->grid;
    if (!track->is_continuous) {
        track_merge_collect(grid, tracker->tracks, track, false);
        bool is_truncated =
            run_has_ended && track_interval(track).end + BORDER_FFTS > (double)tracker->run_ffts;
        if (!track_merge_is_spur(grid, tracker->tracks, track) &&
            !track_merge_into_other(grid, tracker->tracks, track))
            report(tracker, track, is_truncated);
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

void tracker_step(struct tracker *tracker, const struct slice *slice,
                  const struct threshold *threshold, bool has_wideband_rise)
{
    memset(tracker->is_in_event, 0, threshold->grid.bins);
    g_array_set_size(tracker->new_continuous, 0);
    tracker->run_ffts = slice->number * SLICE_FFTS + slice->fft_count;
    follow_clusters(tracker, slice, threshold);
    if (has_wideband_rise)
        follow_wideband_rise(tracker, slice, threshold);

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
        if (!track->is_wideband && !track->is_continuous && !is_continuous[track->peak_bin] &&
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
        if (track->is_wideband || began_with_it)
            g_ptr_array_remove_index(tracker->tracks, i);
    }
}

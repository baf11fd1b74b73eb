#include "features/events/detect/long_events.h"

#include <math.h>
#include <string.h>

#include "features/events/detect/track_merge.h"

enum {
    MAX_LONG_EVENTS = 128,
    /* How well the edges of one transmission's parts agree, and of its spurs. */
    SLACK_FFTS = 2 * SLICE_FFTS,
};

/* Training after a rise ends within this time of its hand-over. */
static const double retraining_s = 0.25;
/* Of its highest power to its mean: a signal that is keyed or fading. */
static const float varying_ratio = 1.5F;
/* After a retune, a radio may still deliver the old band for this long. */
static const double stale_s = 0.5;
/* Of the quietest bins: a signal that is too wide to count as continuous. */
static const float wide_ratio = 30;

static struct long_event *at(const struct long_events *events, guint index)
{
    return events->list->pdata[index];
}

static bool coincide(const struct long_events *events, uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b) <= (uint64_t)SLACK_FFTS * grid_hop(&events->floor->grid);
}

void long_events_add_track(struct long_events *events, const struct track *track)
{
    if (events->list->len < MAX_LONG_EVENTS)
        g_ptr_array_add(events->list,
                        long_event_from_track(track, events->run, events->floor, events->signals));
    else
        events->run->sink->dropped++;
}

/* The slices that the floor was trained on, and how many long events there were before. */
struct training {
    const float *means;
    size_t count;
    guint known;
};

static void add_trained(struct long_events *events, const struct training *training,
                        struct band band, float noise)
{
    for (guint i = 0; i < training->known; i++)
        if (!at(events, i)->is_wideband && band_overlaps(at(events, i)->band, band))
            return;
    /* Half of the room is kept for signals that are seen to start. */
    if (events->list->len >= MAX_LONG_EVENTS / 2)
        return;
    float sums[NOISE_FLOOR_TRAINING_SLICES];
    for (size_t i = 0; i < training->count; i++)
        sums[i] = band_sum(band, training->means + i * events->floor->grid.bins);
    float median = nth_smallest(sums, training->count, training->count / 2);
    struct long_event *signal =
        long_event_from_floor(band, median, noise, events->run, events->floor);
    if (signal)
        g_ptr_array_add(events->list, signal);
}

void long_events_add_trained(struct long_events *events, const float *means, size_t count)
{
    const struct noise_floor *floor = events->floor;
    uint32_t bins = floor->grid.bins;
    struct training training = {means, count, events->list->len};
    continuous_signals_locate(events->signals, floor);
    for (struct band run = {0}; band_next_run(events->signals->is_continuous, bins, &run);)
        add_trained(events, &training, run,
                    continuous_signals_noise(events->signals, run) / (float)band_width(run));

    float noise = grid_quantile(&floor->grid, floor->level, 1.0 / 8);
    g_autofree uint8_t *is_raised = g_new(uint8_t, bins);
    for (uint32_t bin = 0; bin < bins; bin++)
        is_raised[bin] = floor->level[bin] > wide_ratio * noise;
    for (struct band run = {0}; band_next_run(is_raised, bins, &run);)
        if (memchr(events->signals->is_continuous + run.low, 0, band_width(run)) &&
            band_width(run) > bins / SEGMENTS)
            add_trained(events, &training, run, noise);
}

/* ---- Ending ---- */

static bool is_spur_of(const struct long_event *weak, const struct long_event *strong)
{
    if (weak->is_wideband && strong->is_wideband)
        return weak->event.first_sample >= strong->event.first_sample;
    return strong->highest >
               weak->highest * (strong->event.clipping ? CLIPPING_SPUR_RATIO : FAR_SPUR_RATIO) ||
           (weak->is_hidden && !weak->is_wideband && !strong->is_wideband &&
            band_overlaps(weak->band, strong->band) && strong->highest > weak->highest);
}

static bool are_parts(const struct long_events *events, const struct long_event *a,
                      const struct long_event *b)
{
    const struct grid *grid = &events->floor->grid;
    uint32_t gap = band_gap(a->band, b->band);
    return !a->is_wideband && !b->is_wideband && gap <= grid_bins_in(grid, USUAL_SHIFT_HZ) &&
           coincide(events, a->event.first_sample, b->event.first_sample) &&
           coincide(events, a->end_sample, b->end_sample);
}

/* Whatever comes next in its band is new. */
static void restore_floor(struct long_events *events, const struct long_event *signal,
                          const struct threshold *threshold)
{
    struct noise_floor *floor = events->floor;
    float left = signal->absent_sum / (float)signal->absent_slices / signal->noise;
    float ratio = signal->scale + (left > 0.5F ? left : 0);
    for (uint32_t bin = signal->band.low; bin < signal->band.high; bin++) {
        float level = MAX(signal->floor[bin] * ratio, threshold->mean[bin] / 3);
        floor->level[bin] = MIN(floor->level[bin], level);
        floor->background[bin] = MIN(floor->background[bin], level);
        floor->mean[bin] = MIN(floor->mean[bin], level);
        floor->busy_slices[bin] = 0;
        events->signals->hit_score[bin] = 0;
    }
    events->signals->slices_to_locate = 0;
}

static void report(const struct long_events *events, const struct long_event *signal, bool is_cut)
{
    if (!signal->has_begun || (is_cut && (signal->is_hidden || signal->is_doubtful)))
        return;
    struct event event = long_event_measure(signal, &events->floor->grid);
    event.is_truncated |= is_cut;
    if (!signal->is_hidden || !events->run->sink->is_radio || event.duration_s > stale_s)
        run_report(events->run, &event, signal->strength);
}

/* Reports it with the parts that end with it, and removes those and its spurs. With the present
 * slice's `threshold`, it also lowers the floor again. */
static void finish(struct long_events *events, struct long_event *signal,
                   const struct threshold *threshold, bool is_cut)
{
    const struct grid *grid = &events->floor->grid;
    if (threshold && !signal->is_wideband)
        restore_floor(events, signal, threshold);
    for (guint i = 0; i < events->list->len; i++) {
        struct long_event *other = at(events, i);
        if (other == signal || !(is_cut || long_event_is_gone(other, grid)) ||
            !coincide(events, signal->end_sample, other->end_sample))
            continue;
        if (!is_cut && is_spur_of(signal, other) && !is_spur_of(other, signal)) {
            g_ptr_array_remove(events->list, signal);
            return;
        }
        bool is_spur = !is_cut && is_spur_of(other, signal);
        if (!is_spur && !are_parts(events, signal, other))
            continue;
        if (threshold && !other->is_wideband)
            restore_floor(events, other, threshold);
        if (!is_spur)
            long_event_absorb(signal, other);
        g_ptr_array_remove_index(events->list, i);
        i = (guint)-1; /* its band has grown */
    }
    report(events, signal, is_cut);
    g_ptr_array_remove(events->list, signal);
}

bool long_events_step(struct long_events *events, struct slice_state *state)
{
    state->others = events->list;
    for (guint i = 0; i < events->list->len; i++)
        long_event_step(at(events, i), state, events->run, events->floor);
    bool has_rise_ended = false;
    uint64_t max_samples = (uint64_t)(EVENT_MAX_DURATION_S * events->floor->grid.sample_rate_hz);
    for (guint i = 0; i < events->list->len; i++) {
        struct long_event *signal = at(events, i);
        bool has_ended = signal->has_ended;
        if (!has_ended && signal->end_sample <= signal->event.first_sample + max_samples)
            continue;
        has_rise_ended |= has_ended && signal->is_wideband;
        finish(events, signal, has_ended ? state->threshold : NULL, !has_ended);
        i = (guint)-1;
    }
    return has_rise_ended;
}

void long_events_end(struct long_events *events)
{
    while (events->list->len > 0) {
        struct long_event *signal = at(events, 0);
        finish(events, signal, NULL, !long_event_is_gone(signal, &events->floor->grid));
    }
}

static bool explains(const struct long_events *events, const struct long_event *signal,
                     const struct track *track)
{
    const struct grid *grid = &events->floor->grid;
    uint64_t hop = grid_hop(grid);
    uint64_t start = events->run->first_sample + track->first_slice * SLICE_FFTS * hop;
    double power = track_mean_power(track);
    bool is_click = track->last_slice <= track->first_slice + 1;
    if (power > 2 * signal->highest || start + SLACK_FFTS * hop < signal->event.first_sample)
        return false;
    if (is_click && signal->absent_slices > 0 && coincide(events, start, signal->end_sample))
        return true;
    if (signal->is_wideband)
        return track->is_wideband &&
               start < signal->taken_sample + (uint64_t)(retraining_s * grid->sample_rate_hz);
    if (!signal->was_absent && signal->highest < varying_ratio * signal->power)
        return false;
    return track_is_flat(track)
               ? is_click && power * FAR_SPUR_RATIO < signal->highest
               : band_overlaps(signal->band, (struct band){track->peak.bin, track->peak.bin + 1});
}

bool long_events_explain(const struct long_events *events, const struct track *track)
{
    for (guint i = 0; i < events->list->len; i++)
        if (explains(events, at(events, i), track))
            return true;
    return false;
}

void long_events_list(const struct long_events *events, GArray *ongoing)
{
    for (guint i = 0; i < events->list->len; i++) {
        const struct long_event *signal = at(events, i);
        if (signal->is_hidden || !run_wants(events->run, signal->strength))
            continue;
        struct event event = long_event_measure(signal, &events->floor->grid);
        g_array_append_val(ongoing, event);
    }
}

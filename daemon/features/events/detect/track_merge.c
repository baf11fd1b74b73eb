#include "features/events/detect/track_merge.h"

#include <math.h>

static const double neighbour_gap_hz = 20e3;
/* Between the tones of FSK. */
static const double max_shift_hz = 250e3;
static const double max_keying_hz = 7e3;
/* Linked repeaters send a call at the same time on several channels. */
static const double widest_call_hz = 25e3, shortest_call_s = 0.5;
/* How far sidelobes reach, in bandwidths, and for what share of the time a clear one shows. */
static const double sidelobe_widths = 2, sidelobe_share = 0.15;
/* In FFTs: how well the edges of one transmission's parts agree, */
static const double coincidence_slack = SLICE_FFTS, exact_slack = 2;
/* and how long before and after it a transmitter may leak. */
static const double leak_slack = 3 * SLICE_FFTS;
/* Two transmitters do not agree exactly, by chance, on a length of this many FFTs or more. */
static const double significant_length = 5 * SLICE_FFTS;
static const int pause_ffts = 3;
/* Ratios of power. */
static const double weaker = 10;
static const double min_anticorrelation = 0.25, certain_anticorrelation = 0.9;
static const float marginal_strength = 2, clear_strength = 4;

static bool lies_within(struct interval inner, struct interval outer, double slack)
{
    return inner.start >= outer.start - slack && inner.end <= outer.end + slack;
}

static bool coincide(struct interval a, struct interval b)
{
    return lies_within(a, b, coincidence_slack) && lies_within(b, a, coincidence_slack);
}

static bool are_neighbours(const struct grid *grid, const struct track *a, const struct track *b)
{
    uint32_t widest = MAX(band_width(a->band), band_width(b->band));
    return band_gap(a->band, b->band) <= MAX(grid_bins_in(grid, neighbour_gap_hz), widest / 2);
}

/* The sidebands of hard keying fall with the square of their distance. */
static bool could_be_keying(const struct track *weak, const struct track *strong, double spread)
{
    double distance = band_gap(weak->band, strong->band) + 1;
    return weak->peak.power * distance * distance <
           strong->peak.power * fmax(spread, band_width(strong->band));
}

/* While the input clips, the strongest signal's skirts are the whole band. */
static bool lies_in_skirts(const struct track *weak, const struct track *strong)
{
    return weak->masker == strong->id && 2 * weak->masked_slices >= weak->slices;
}

static float highest_power(const struct track *track, struct interval span)
{
    float highest = 0;
    for (int64_t fft = (int64_t)ceil(span.start); (double)fft <= span.end; fft++)
        highest = MAX(highest, track_power_at(track, fft));
    return highest;
}

/* Clipping makes its products only while the strong signal is on. */
static bool is_on_in_pauses(const struct track *weak, const struct track *strong)
{
    struct interval span = track_interval(weak), outer = track_interval(strong);
    float on = highest_power(weak, span) / 2, off = highest_power(strong, outer) / 30;
    int count = 0;
    for (int64_t fft = (int64_t)ceil(fmax(span.start, outer.start));
         (double)fft <= fmin(span.end, outer.end); fft++)
        count += track_power_at(weak, fft) > on && track_power_at(strong, fft) < off;
    return count >= pause_ffts;
}

static bool is_spur_of(const struct grid *grid, const struct track *weak,
                       const struct track *strong)
{
    struct interval inner = track_interval(weak), outer = track_interval(strong);
    if (!lies_within(inner, outer, leak_slack))
        return false;
    double ratio = track_mean_power(strong) / track_mean_power(weak);
    bool is_marginal = weak->strength < marginal_strength;
    if (track_is_flat(weak) && inner.start > outer.start + leak_slack &&
        inner.end - inner.start > significant_length)
        return ratio > track_merge_splatter_ratio(strong->is_clipped);
    if (weak->is_wideband || strong->is_wideband)
        return ratio > 1 && (weak->is_wideband || is_marginal || coincide(inner, outer));
    if (strong->is_clipped && ratio > CLIPPING_SPUR_RATIO && weak->strength > clear_strength &&
        ratio < 10 * FAR_SPUR_RATIO && !are_neighbours(grid, weak, strong) &&
        is_on_in_pauses(weak, strong))
        return false;
    if (strong->is_clipped && ratio > CLIPPING_SPUR_RATIO &&
        (coincide(inner, outer) || lies_in_skirts(weak, strong)))
        return true;
    if (ratio < weaker)
        return false;
    if (band_gap(weak->band, strong->band) == 0 || lies_in_skirts(weak, strong))
        return true;
    if (ratio < FAR_SPUR_RATIO)
        return is_marginal && are_neighbours(grid, weak, strong);
    bool is_lasting = inner.end - inner.start > sidelobe_share * (outer.end - outer.start);
    if ((is_marginal || is_lasting) &&
        band_gap(weak->band, strong->band) <= sidelobe_widths * band_width(strong->band))
        return true;
    double keying_bins = grid_bins_in(grid, max_keying_hz);
    return coincide(inner, outer) || (weak->slices == 1 && could_be_keying(weak, strong, 1)) ||
           (is_marginal && could_be_keying(weak, strong, keying_bins * keying_bins));
}

/* Over that span: 1 if the sum of their powers is constant, about 0 if they are unrelated. */
static double anticorrelation(const struct track *a, const struct track *b, struct interval span)
{
    double count = 0, sum_a = 0, sum_b = 0, squares = 0, products = 0;
    for (int64_t fft = (int64_t)ceil(span.start); (double)fft <= span.end; fft++) {
        double power_a = track_power_at(a, fft), power_b = track_power_at(b, fft);
        count++;
        sum_a += power_a;
        sum_b += power_b;
        squares += power_a * power_a + power_b * power_b;
        products += power_a * power_b;
    }
    if (count < SLICE_FFTS)
        return 0;
    double variances = squares - (sum_a * sum_a + sum_b * sum_b) / count;
    double covariance = products - sum_a * sum_b / count;
    return variances > 0 ? -2 * covariance / variances : 0;
}

/* Whether one is on while the other is off, more exactly than chance would have it. */
static bool alternate(const struct track *a, struct interval of_a, const struct track *b,
                      struct interval of_b, bool may_switch_once)
{
    struct interval shared = {fmax(of_a.start, of_b.start), fmin(of_a.end, of_b.end)};
    /* Without the outer edges, at which they move alike. */
    struct interval around = {fmax(shared.start - leak_slack, fmin(of_a.start, of_b.start) + 1),
                              fmin(shared.end + leak_slack, fmax(of_a.end, of_b.end) - 1)};
    if (may_switch_once && anticorrelation(a, b, around) > certain_anticorrelation)
        return true;
    bool is_nested = lies_within(of_a, of_b, 0) || lies_within(of_b, of_a, 0);
    struct interval span = is_nested ? around : (struct interval){shared.start + 1, shared.end - 1};
    double by_chance = 4 / sqrt(fmax(span.end - span.start, 1));
    return anticorrelation(a, b, span) >
           CLAMP(by_chance, min_anticorrelation, certain_anticorrelation);
}

/* Fast keying makes both tones of a short packet wide, and about equally so or equally strong. */
static bool are_like_fast_tones(const struct track *a, const struct track *b)
{
    uint32_t narrower = MIN(band_width(a->band), band_width(b->band));
    double ratio = track_mean_power(a) / track_mean_power(b);
    struct interval of_a = track_interval(a);
    if (narrower >= 12 && of_a.end - of_a.start >= SLICE_FFTS && ratio < 3 && 3 * ratio > 1)
        return true;
    return narrower >= 12 && 5 * narrower >= band_gap(a->band, b->band) &&
           2 * narrower >= MAX(band_width(a->band), band_width(b->band)) && ratio > 1 / weaker &&
           ratio < weaker;
}

/* The tones of FSK that are this narrow alternate slowly enough to be seen to. */
static bool could_be_call(const struct grid *grid, const struct track *track)
{
    return track->slices >= grid_slices_in(grid, shortest_call_s) &&
           band_width(track->band) <= grid_bins_in(grid, widest_call_hz);
}

/* Signals that are still on have no ends to compare, and the same start proves little. */
static bool are_one_signal(const struct grid *grid, const struct track *a, const struct track *b,
                           bool is_ongoing)
{
    uint32_t gap = band_gap(a->band, b->band);
    if (a->is_wideband || b->is_wideband || gap > grid_bins_in(grid, max_shift_hz))
        return false;
    struct interval of_a = track_interval(a), of_b = track_interval(b);
    /* One signal that had two tracks for a while. */
    if (band_overlaps(a->band, b->band) && of_a.start <= of_b.end + coincidence_slack &&
        of_b.start <= of_a.end + coincidence_slack)
        return true;
    if (a->is_continuous || b->is_continuous)
        return false;
    bool is_usual_shift = gap <= grid_bins_in(grid, USUAL_SHIFT_HZ);
    if (is_ongoing)
        return alternate(a, of_a, b, of_b, is_usual_shift);
    /* Tones that alternate too quickly for the FFTs to resolve. */
    if (lies_within(of_a, of_b, exact_slack) && lies_within(of_b, of_a, exact_slack) &&
        is_usual_shift && !(could_be_call(grid, a) && could_be_call(grid, b)) &&
        (of_a.end - of_a.start >= significant_length || are_like_fast_tones(a, b)))
        return true;
    return (coincide(of_a, of_b) && are_neighbours(grid, a, b)) ||
           alternate(a, of_a, b, of_b, is_usual_shift);
}

/* A clear signal that came later and is still on may outlast the other, which no spur does. */
static bool may_outlast(const struct track *weak, const struct track *strong)
{
    return weak->last_slice >= strong->last_slice && weak->strength > clear_strength &&
           track_interval(weak).start > track_interval(strong).start + leak_slack &&
           band_gap(weak->band, strong->band) > 0 && !lies_in_skirts(weak, strong);
}

static bool keep_cells(const struct grid *grid, struct track *strong, const struct track *spur)
{
    bool is_kept = spur->strength > marginal_strength && spur->cells.strips &&
                   are_neighbours(grid, spur, strong);
    if (is_kept)
        track_cells_add_all(&strong->cells, &spur->cells);
    return is_kept;
}

void track_merge_leave_cells(const struct grid *grid, const GPtrArray *tracks,
                             const struct track *spur)
{
    for (guint i = 0; i < tracks->len; i++)
        if (tracks->pdata[i] != spur && is_spur_of(grid, spur, tracks->pdata[i]) &&
            keep_cells(grid, tracks->pdata[i], spur))
            return;
}

void track_merge_collect(const struct grid *grid, GPtrArray *tracks, struct track *track,
                         bool is_ongoing)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (guint i = tracks->len; i-- > 0;) {
            struct track *other = tracks->pdata[i];
            bool is_over = other->last_slice <= track->last_slice;
            if (other == track || other->is_continuous || !(is_over || is_ongoing))
                continue;
            if (!is_spur_of(grid, other, track)) {
                if (is_spur_of(grid, track, other) ||
                    !are_one_signal(grid, other, track, is_ongoing))
                    continue;
                track_absorb(track, other);
                has_grown = true;
            } else if (is_ongoing && may_outlast(other, track)) {
                continue;
            } else {
                keep_cells(grid, track, other);
            }
            if (is_ongoing)
                other->is_continuous = true;
            else
                g_ptr_array_remove_index(tracks, i);
        }
    }
}

bool track_merge_is_spur(const struct grid *grid, const GPtrArray *tracks,
                         const struct track *track, bool is_ongoing)
{
    for (guint i = 0; i < tracks->len; i++)
        if (tracks->pdata[i] != track && is_spur_of(grid, track, tracks->pdata[i]) &&
            !(is_ongoing && may_outlast(track, tracks->pdata[i])))
            return true;
    return false;
}

bool track_merge_into_other(const struct grid *grid, const GPtrArray *tracks,
                            const struct track *track)
{
    for (guint i = 0; i < tracks->len; i++) {
        struct track *other = tracks->pdata[i];
        if (other == track || is_spur_of(grid, other, track) ||
            !are_one_signal(grid, track, other, false))
            continue;
        if (!other->is_continuous)
            track_absorb(other, track);
        return true;
    }
    return false;
}

uint64_t track_merge_find_key(const struct grid *grid, const GPtrArray *tracks,
                              const struct track *track)
{
    if (track_merge_is_spur(grid, tracks, track, true))
        return 0;
    for (guint i = 0; i < tracks->len; i++) {
        const struct track *other = tracks->pdata[i];
        if ((other->key || other->is_continuous) && are_one_signal(grid, track, other, true))
            return other->is_continuous ? 0 : other->key;
    }
    return track->id;
}

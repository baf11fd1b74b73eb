#include "features/events/detect/lobes.h"

#include <math.h>

#include "features/events/detect/track_merge.h"

enum {
    SMOOTHING_REACH_BINS = 2,
    MAX_LOBES = 16,
    /* In FFTs. A shorter lobe is a transmitter's switching, and a shorter overlap is a hand-over.
     */
    LEAST_LENGTH = SLICE_FFTS,
    LEAST_OVERLAP = 6,
    /* The tones of one packet begin and end within a sixth of its length, and within these. */
    LEAST_SLACK = 6,
    MOST_SLACK = 3 * SLICE_FFTS,
    LEAST_EVIDENCE = 3,
};

static const double least_distance_hz = 10e3;
/* Ratios of power: a lobe to its valleys, to the floor and to the strongest lobe. */
static const float valley_ratio = 8, floor_ratio = 12, least_share = 0.01F;
/* A lobe is on above a share of its own highest power that is clear of the others' clicks. */
static const float least_on_share = 0.05F, most_on_share = 0.25F, click_share = 0.005F;
static const float mirror_ratio = 3, tone_share = 0.1F;
static const double most_correlation = 0.6, pair_correlation = -0.75;

struct lobe {
    uint32_t peak_bin;
    float *envelope; /* for each FFT */
    float highest;
    size_t first, last; /* FFTs in which it is on */
};

struct picture {
    const struct track_cells *cells;
    const struct noise_floor *floor;
    struct band band;
    uint64_t first_slice;
    size_t ffts;
    float *held; /* for each bin of the grid: the highest of any slice, smoothed */
};

static const struct strip *strip_at(const struct track_cells *cells, guint index)
{
    return &g_array_index(cells->strips, struct strip, index);
}

static void measure_extent(struct picture *picture)
{
    uint64_t last_slice = 0;
    picture->band = strip_at(picture->cells, 0)->band;
    picture->first_slice = UINT64_MAX;
    for (guint i = 0; i < picture->cells->strips->len; i++) {
        const struct strip *strip = strip_at(picture->cells, i);
        picture->band = band_union(picture->band, strip->band);
        picture->first_slice = MIN(picture->first_slice, strip->slice_number);
        last_slice = MAX(last_slice, strip->slice_number);
    }
    picture->ffts = (last_slice - picture->first_slice + 1) * SLICE_FFTS;
}

/* The highest and not the mean, so that a short burst shows beside a long one. */
static float *hold_spectrum(const struct picture *picture)
{
    uint32_t bins = picture->floor->grid.bins;
    g_autofree float *highest = g_new0(float, bins);
    for (guint i = 0; i < picture->cells->strips->len; i++) {
        const struct strip *strip = strip_at(picture->cells, i);
        const float *powers = strip_row(picture->cells, strip, 0);
        uint32_t width = band_width(strip->band);
        for (uint32_t bin = 0; bin < width; bin++) {
            float sum = 0;
            for (uint32_t fft = 0; fft < strip->fft_count; fft++)
                sum += powers[fft * width + bin];
            highest[strip->band.low + bin] = MAX(highest[strip->band.low + bin], sum / SLICE_FFTS);
        }
    }
    float *held = g_new0(float, bins);
    for (uint32_t bin = picture->band.low; bin < picture->band.high; bin++)
        held[bin] =
            band_sum(band_widen((struct band){bin, bin + 1}, SMOOTHING_REACH_BINS, bins), highest) /
            (2 * SMOOTHING_REACH_BINS + 1);
    return held;
}

/* Returns how many there are, or 0 for too many. */
static size_t find_peaks(const struct picture *picture, struct lobe *lobes)
{
    const float *held = picture->held;
    float top = 0, valley = 0;
    for (uint32_t bin = picture->band.low; bin < picture->band.high; bin++)
        top = MAX(top, held[bin]);
    size_t count = 0;
    for (uint32_t bin = picture->band.low; bin < picture->band.high; bin++) {
        valley = MIN(valley, held[bin]);
        if (held[bin] < MAX(least_share * top, floor_ratio * picture->floor->level[bin]))
            continue;
        float last = count ? held[lobes[count - 1].peak_bin] : INFINITY;
        bool is_new = valley * valley_ratio < MIN(last, held[bin]);
        if (is_new && count == MAX_LOBES)
            return 0;
        count += is_new;
        if (is_new || held[bin] > last) {
            lobes[count - 1] = (struct lobe){.peak_bin = bin};
            valley = held[bin];
        }
    }
    return count;
}

static void measure_envelope(const struct picture *picture, struct lobe *lobe)
{
    float edge = picture->held[lobe->peak_bin] / valley_ratio;
    struct band core = {lobe->peak_bin, lobe->peak_bin + 1};
    while (core.low > picture->band.low && picture->held[core.low - 1] > edge)
        core.low--;
    while (core.high < picture->band.high && picture->held[core.high] > edge)
        core.high++;
    lobe->envelope = g_new0(float, picture->ffts);
    for (guint i = 0; i < picture->cells->strips->len; i++) {
        const struct strip *strip = strip_at(picture->cells, i);
        if (!band_overlaps(core, strip->band))
            continue;
        struct band shared = {MAX(core.low, strip->band.low), MIN(core.high, strip->band.high)};
        struct band within = {shared.low - strip->band.low, shared.high - strip->band.low};
        float noise = band_sum(shared, picture->floor->level) * strip->scale;
        float *envelope =
            lobe->envelope + (strip->slice_number - picture->first_slice) * SLICE_FFTS;
        for (uint32_t fft = 0; fft < strip->fft_count; fft++) {
            envelope[fft] += band_sum(within, strip_row(picture->cells, strip, fft)) - noise;
            lobe->highest = MAX(lobe->highest, envelope[fft]);
        }
    }
}

/* Returns whether it is on for long enough to be a transmission. */
static bool measure_time(struct lobe *lobe, size_t ffts, float strongest)
{
    float level = CLAMP(click_share * strongest, least_on_share * lobe->highest,
                        most_on_share * lobe->highest);
    size_t count = 0;
    for (size_t fft = 0; fft < ffts; fft++)
        if (lobe->envelope[fft] > level) {
            lobe->first = count++ ? lobe->first : fft;
            lobe->last = fft;
        }
    return count >= LEAST_LENGTH;
}

/* ---- Two lobes ---- */

/* Each is on alone at times, and at times both are at their full power, which the tones of one
 * transmitter have to share. */
static bool are_keyed_apart(const struct lobe *a, const struct lobe *b)
{
    const float full = 0.7F, off = 0.1F;
    size_t only_a = 0, only_b = 0, both = 0;
    for (size_t fft = MIN(a->first, b->first); fft <= MAX(a->last, b->last); fft++) {
        float of_a = a->envelope[fft] / a->highest, of_b = b->envelope[fft] / b->highest;
        only_a += of_a > full && of_b < off;
        only_b += of_b > full && of_a < off;
        both += of_a > full && of_b > full;
    }
    return MIN(MIN(only_a, only_b), both) >= LEAST_EVIDENCE;
}

/* Whether `a`, which is also on outside the overlap, hands its power to `b` within it. */
static bool gives_way(const struct lobe *a, const struct lobe *b, size_t first, size_t last)
{
    float alone = 0, together = 0, of_b = 0;
    for (size_t fft = a->first; fft <= a->last; fft++) {
        if (fft < first || fft > last) {
            alone = MAX(alone, a->envelope[fft]);
        } else {
            together = MAX(together, a->envelope[fft] + b->envelope[fft]);
            of_b = MAX(of_b, b->envelope[fft]);
        }
    }
    return together < 1.2F * alone && of_b > 0.3F * alone;
}

static double correlation(const struct lobe *a, const struct lobe *b, size_t first, size_t last)
{
    double count = (double)(last - first + 1), x = 0, y = 0, xx = 0, yy = 0, xy = 0;
    for (size_t fft = first; fft <= last; fft++) {
        double of_a = a->envelope[fft], of_b = b->envelope[fft];
        x += of_a;
        y += of_b;
        xx += of_a * of_a;
        yy += of_b * of_b;
        xy += of_a * of_b;
    }
    double spread = (xx - x * x / count) * (yy - y * y / count);
    return spread > 0 ? (xy - x * y / count) / sqrt(spread) : 0;
}

/* A sideband has its like on the carrier's other side. */
static bool is_sideband(const struct picture *picture, const struct lobe *side,
                        const struct lobe *carrier)
{
    int64_t mirror = 2 * (int64_t)carrier->peak_bin - side->peak_bin;
    return mirror >= picture->band.low && mirror < picture->band.high &&
           side->last - side->first < carrier->last - carrier->first &&
           picture->held[mirror] * mirror_ratio > picture->held[side->peak_bin];
}

static bool are_two_transmitters(const struct picture *picture, const struct lobe *a,
                                 const struct lobe *b)
{
    size_t first = MAX(a->first, b->first), last = MIN(a->last, b->last);
    if (b->peak_bin - a->peak_bin < grid_bins_in(&picture->floor->grid, least_distance_hz) ||
        last < first + LEAST_OVERLAP)
        return false;
    if (are_keyed_apart(a, b))
        return true;
    size_t earliest = MIN(a->first, b->first), latest = MAX(a->last, b->last);
    size_t slack = CLAMP((latest - earliest) / 6, LEAST_SLACK, MOST_SLACK);
    /* Without the edges, at which any two move alike. */
    return (first > earliest + slack || last + slack < latest) && !gives_way(a, b, first, last) &&
           !gives_way(b, a, first, last) &&
           correlation(a, b, first + 2, last - 2) < most_correlation &&
           !is_sideband(picture, a, b) && !is_sideband(picture, b, a);
}

/* Four tones that alternate in pairs, as those of one transmitter would not. */
static bool are_two_pairs(const struct lobe *lobes)
{
    for (const struct lobe *a = lobes; a < lobes + 4; a += 2) {
        size_t first = MAX(a->first, a[1].first) + 2, end = MIN(a->last, a[1].last);
        if (end < first + LEAST_OVERLAP || correlation(a, a + 1, first, end - 2) > pair_correlation)
            return false;
    }
    return true;
}

/* Two packets of one model, too short for their tones to be seen to alternate: two pairs of strong
 * lobes with the same shift, too far apart to be interleaved. Returns the last lobe of the first,
 * or NULL. */
static const struct lobe *find_twin_packets(const struct picture *picture, const struct lobe *lobes,
                                            size_t count)
{
    float top = 0;
    for (size_t i = 0; i < count; i++)
        top = MAX(top, picture->held[lobes[i].peak_bin]);
    const struct lobe *tones[MAX_LOBES];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (picture->held[lobes[i].peak_bin] > tone_share * top)
            tones[found++] = &lobes[i];
    if (found != 4)
        return NULL;
    const struct grid *grid = &picture->floor->grid;
    double shift = tones[1]->peak_bin - tones[0]->peak_bin;
    double between = tones[2]->peak_bin - tones[1]->peak_bin;
    /* The lines of one fast preamble lie at whole steps from its centre. */
    bool are_twins = fabs(tones[3]->peak_bin - tones[2]->peak_bin - shift) < 0.05 * shift &&
                     shift > grid_bins_in(grid, 2 * least_distance_hz) &&
                     shift + between > grid_bins_in(grid, USUAL_SHIFT_HZ) &&
                     fabs(remainder(between / shift, 2)) > 0.1;
    return are_twins ? tones[1] : NULL;
}

/* The middle of the lowest stretch between them. */
static uint32_t find_border(const float *held, uint32_t low, uint32_t high)
{
    uint32_t first = low, last = low;
    for (uint32_t bin = low; bin < high; bin++) {
        first = held[bin] < held[first] ? bin : first;
        last = held[bin] <= held[first] ? bin : last;
    }
    return (first + last + 1) / 2;
}

static GArray *share_out(const struct picture *picture, const struct lobe *lobes, size_t count)
{
    GArray *shares = g_array_new(false, false, sizeof(struct share));
    struct share share = {picture->band, UINT64_MAX, 0};
    const struct lobe *last_of_twin = find_twin_packets(picture, lobes, count);
    for (const struct lobe *lobe = lobes; lobe < lobes + count; lobe++) {
        /* An edge lies within a window of the FFT that is on. */
        share.first_slice =
            MIN(share.first_slice,
                picture->first_slice + (lobe->first - MIN(lobe->first, 2)) / SLICE_FFTS);
        share.last_slice =
            MAX(share.last_slice, picture->first_slice + (lobe->last + 2) / SLICE_FFTS);
        if ((lobe + 1 < lobes + count && are_two_transmitters(picture, lobe, lobe + 1)) ||
            (count == 4 && lobe == lobes + 1 && are_two_pairs(lobes)) || lobe == last_of_twin) {
            share.band.high = find_border(picture->held, lobe->peak_bin, lobe[1].peak_bin);
            g_array_append_val(shares, share);
            share = (struct share){{share.band.high, picture->band.high}, UINT64_MAX, 0};
        }
    }
    if (shares->len > 0)
        return g_array_append_val(shares, share);
    g_array_unref(shares);
    return NULL;
}

GArray *lobes_find_shares(const struct track_cells *cells, const struct noise_floor *floor)
{
    if (!cells->strips)
        return NULL;
    struct picture picture = {cells, .floor = floor};
    measure_extent(&picture);
    if (band_width(picture.band) <= grid_bins_in(&floor->grid, least_distance_hz))
        return NULL;
    g_autofree float *held = picture.held = hold_spectrum(&picture);
    struct lobe lobes[MAX_LOBES], lasting[MAX_LOBES];
    size_t count = find_peaks(&picture, lobes), lasting_count = 0;
    if (count < 2)
        return NULL;
    float strongest = 0;
    for (size_t i = 0; i < count; i++) {
        measure_envelope(&picture, &lobes[i]);
        strongest = MAX(strongest, lobes[i].highest);
    }
    for (size_t i = 0; i < count; i++)
        if (measure_time(&lobes[i], picture.ffts, strongest))
            lasting[lasting_count++] = lobes[i];
    GArray *shares = share_out(&picture, lasting, lasting_count);
    for (size_t i = 0; i < count; i++)
        g_free(lobes[i].envelope);
    return shares;
}

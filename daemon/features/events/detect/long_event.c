#include "features/events/detect/long_event.h"

#include <math.h>
#include <string.h>

enum {
    MARGIN_BINS = 2,
    /* The spectrum and peak are taken from each slice at first, and then from one in thirteen. */
    DENSE_SLICES = 256,
    SPARSE_STEP = 13,
    /* A transmitter that stops falls from half its power to nothing within this. */
    STOP_SLICES = 3,
    /* It takes this many pauses to be sure that a weak signal has gone. */
    WEAK_PAUSES = 4,
    /* After a pause, a slice with the signal outweighs this many without. */
    RETURN_WEIGHT = 3,
};

static const double max_fade_s = 1;
/* FSK and FM may leave the band for this long, and by this far. */
static const double max_excursion_s = 0.25, max_excursion_hz = 130e3;
/* The noise counts as unmoved within this ratio. */
static const float scale_tolerance = 1.6F;
/* Of the floor, how far off it may be: if measured, and if taken from beside the signal. */
static const float floor_error = 0.5F, estimated_floor_error = 1.5F;
/* Of the signal's power: a leak from an idle transmitter; nothing; and a skirt in one bin. */
static const float leak_share = 1e-3F, gone_share = 0.125F, skirt_share = 0.01F;
/* Of the highest slice: the signal was on to the end of this one. */
static const float full_share = 0.9F;
static const float station_ratio = 5;
static const float smoothing = 1.0F / 64, max_rise = 4;
static const float min_hidden_strength = 2, min_wideband_ratio = 1.25F, weak_wideband_ratio = 3;

static void set_band(struct long_event *signal, struct band band)
{
    /* A slice has about 15 degrees of freedom, and Hann's bins are alike in pairs. */
    const double variance_share = 2 / 7.5;
    double squares = 0;
    for (uint32_t bin = band.low; bin < band.high; bin++)
        squares += (double)signal->floor[bin] * signal->floor[bin];
    signal->band = band;
    signal->noise = band_sum(band, signal->floor);
    signal->deviation = (float)sqrt(squares * variance_share);
}

/* Takes the floor under each bin. */
static struct long_event *create(const struct noise_floor *floor, float *levels, struct band band,
                                 float power)
{
    const struct grid *grid = &floor->grid;
    struct long_event *signal = g_new(struct long_event, 1);
    *signal = (struct long_event){.core = band,
                                  .spectrum = g_new0(double, grid->bins),
                                  .floor = levels,
                                  .scale = 1,
                                  .power = power,
                                  .highest = power};
    set_band(signal, band);
    grid_sum_segments(grid, levels, signal->segments);
    const float unresolved_share = 1e-10F;
    float least = MAX(2 * grid->min_power, power * unresolved_share) * (float)grid->bins / SEGMENTS;
    for (size_t i = 0; i < SEGMENTS; i++)
        signal->is_noise_free |= signal->segments[i] < least;
    return signal;
}

struct long_event *long_event_from_track(const struct track *track, const struct run *run,
                                         const struct noise_floor *floor,
                                         const struct continuous_signals *signals)
{
    const struct grid *grid = &floor->grid;
    /* A modulated station has more power than its quiet level. The track's own skirts may pass for
     * a continuous signal too, but their level is low. */
    float *levels = g_memdup2(floor->level, grid->bins * sizeof *levels);
    for (struct band station = {0}; band_next_run(signals->is_continuous, grid->bins, &station);)
        if (!band_overlaps(station, track->band) ||
            band_sum(station, levels) > station_ratio * continuous_signals_noise(signals, station))
            memcpy(levels + station.low, floor->background + station.low,
                   band_width(station) * sizeof *levels);
    struct event event = track_measure(track, run, floor);
    struct band band = track->is_wideband
                           ? track->band
                           : band_widen(event_band(grid, &event), MARGIN_BINS, grid->bins);
    struct long_event *signal = create(floor, levels, band, (float)track_mean_power(track));
    signal->event = event;
    signal->event.key = track->key ? track->key : track->id;
    signal->end_sample = signal->taken_sample = event.first_sample + event.sample_count;
    signal->has_begun = true;
    signal->is_hidden = event.is_truncated;
    signal->is_wideband = track->is_wideband;
    signal->is_flat = track_is_flat(track);
    signal->is_doubtful = track->is_wideband && track->cause != CAUSE_SIGNAL;
    signal->end_ratio = MAX(min_wideband_ratio, powf(track->strength, 0.25F));
    signal->strength = track->strength;
    signal->peak = track->peak;
    for (uint32_t bin = band.low; bin < band.high; bin++)
        signal->spectrum[bin] = track->spectrum[bin];
    return signal;
}

struct long_event *long_event_from_floor(struct band band, float power, float noise,
                                         const struct run *run, const struct noise_floor *floor)
{
    float strength = threshold_strength(floor->background, band, noise);
    power -= noise * (float)band_width(band);
    if (strength < min_hidden_strength ||
        power < min_hidden_strength * noise * (float)band_width(band))
        return NULL;
    float *levels = g_memdup2(floor->background, floor->grid.bins * sizeof *levels);
    for (uint32_t bin = band.low; bin < band.high; bin++)
        levels[bin] = noise;
    struct long_event *signal = create(floor, levels, band, power);
    signal->event.tuning = run->tuning;
    signal->is_hidden = true;
    signal->strength = strength;
    return signal;
}

void long_event_destroy(struct long_event *signal)
{
    if (!signal)
        return;
    g_free(signal->spectrum);
    g_free(signal->floor);
    g_free(signal);
}

/* ---- Presence ---- */

/* Of the noise to the floor, beside the signal or, for a wideband one, in it. */
static float noise_ratio(const struct long_event *signal, struct slice_state *state)
{
    const struct grid *grid = &state->threshold->grid;
    if (!state->has_segments)
        grid_sum_segments(grid, state->threshold->mean, state->segments);
    state->has_segments = true;
    uint32_t width = grid->bins / SEGMENTS, count = 0;
    float ratios[SEGMENTS];
    for (uint32_t i = 0; i < SEGMENTS; i++)
        if (signal->is_wideband ||
            !band_overlaps((struct band){i * width, (i + 1) * width}, signal->band))
            ratios[count++] = state->segments[i] / signal->segments[i];
    return count ? grid_lower_quartile(grid, ratios, count) : 1;
}

static float power_in(const struct long_event *signal, const float *bins)
{
    return band_sum(signal->band, bins) - signal->noise * signal->scale;
}

/* Noise alone never adds this much to the band. */
static float clear_power(const struct long_event *signal)
{
    float error = signal->is_hidden ? estimated_floor_error : floor_error;
    return signal->scale * (5 * signal->deviation + error * signal->noise);
}

static bool is_weak(const struct long_event *signal)
{
    return signal->is_wideband ? signal->strength < weak_wideband_ratio
                               : signal->power < 3 * clear_power(signal);
}

enum presence {
    ABSENT,
    LIKELY,
    PRESENT,
    OBSCURED,
};

/* Also gives the power above the floor. */
static enum presence judge(struct long_event *signal, struct slice_state *state, bool is_sampled,
                           float *power)
{
    const struct threshold *threshold = state->threshold;
    *power = power_in(signal, threshold->mean);
    if (threshold->is_silent)
        return signal->is_noise_free ? ABSENT : OBSCURED;
    if (signal->is_wideband)
        return noise_ratio(signal, state) > signal->end_ratio ? PRESENT : ABSENT;
    if (is_sampled || *power < signal->power / 2 || *power > 2 * signal->power) {
        float ratio = noise_ratio(signal, state);
        signal->scale = ratio > scale_tolerance || ratio * scale_tolerance < 1 ? ratio : 1;
        *power = power_in(signal, threshold->mean);
    }
    float expected = signal->power * MIN(signal->scale, 1);
    if (*power > MAX(clear_power(signal), leak_share * expected))
        return PRESENT;
    if (state->is_overloaded || (signal->scale > 1 && is_weak(signal)))
        return OBSCURED;
    return *power > MAX(expected / 3, 2 * signal->deviation * signal->scale) ? LIKELY : ABSENT;
}

static float power_around(const struct long_event *signal, const struct threshold *threshold)
{
    const struct grid *grid = &threshold->grid;
    return band_sum(band_widen(signal->band, grid_bins_in(grid, max_excursion_hz), grid->bins),
                    threshold->mean);
}

bool long_event_is_gone(const struct long_event *signal, const struct grid *grid)
{
    return signal->absent_slices >= grid_slices_in(grid, MAX_PAUSE_S) &&
           (signal->is_wideband ||
            signal->absent_sum < (float)signal->absent_slices *
                                     MAX(gone_share * signal->power,
                                         signal->is_hidden ? floor_error * signal->noise : 0));
}

/* One slice later than a track, so that the tracker can ask about the clicks of its end. */
static bool has_ended(const struct long_event *signal, const struct threshold *threshold)
{
    const struct grid *grid = &threshold->grid;
    uint32_t absent = signal->absent_slices;
    if (absent > grid_slices_in(grid, max_fade_s))
        return true;
    if (absent <= grid_slices_in(grid, MAX_PAUSE_S) * (is_weak(signal) ? WEAK_PAUSES : 1) ||
        !long_event_is_gone(signal, grid))
        return false;
    return signal->is_wideband ||
           (signal->slices_since_full <= STOP_SLICES &&
            (absent > grid_slices_in(grid, max_excursion_s) ||
             power_around(signal, threshold) < signal->around - signal->power / 2));
}

/* ---- Measuring ---- */

/* How many of the slice's FFTs lack the signal, from its start (`step` 1) or its end (-1). */
static uint32_t ffts_off(const struct long_event *signal, const struct slice *slice, uint32_t bins,
                         int step)
{
    float level = track_edge_level(signal->power, signal->noise * signal->scale);
    uint32_t off = 0;
    while (off < slice->fft_count &&
           power_in(signal, slice->ffts + (step > 0 ? off : slice->fft_count - 1 - off) *
                                              (size_t)bins) < level)
        off++;
    return off;
}

static void extend(struct long_event *signal, const struct slice *slice, float power,
                   const struct run *run, const struct grid *grid)
{
    /* FFT n lies at n + 1 hops, so an edge is half a hop from there. */
    uint64_t hop = grid_hop(grid), first = slice->number * SLICE_FFTS * hop + hop / 2;
    if (!signal->has_begun) {
        uint32_t off = ffts_off(signal, slice, grid->bins, 1);
        signal->has_begun = true;
        signal->event.is_truncated = signal->slices * SLICE_FFTS + off < BORDER_FFTS;
        uint64_t start = signal->event.is_truncated ? first - hop / 2 : first + off * hop;
        signal->event.first_sample = run->first_sample + start;
        signal->event.time_s = timeline_time_s(&run->timeline, (double)start, grid->sample_rate_hz);
    }
    bool is_full = power > full_share * signal->highest;
    uint32_t off = is_full ? 0 : ffts_off(signal, slice, grid->bins, -1);
    signal->end_sample = run->first_sample + first + (slice->fft_count - off) * hop;
    signal->event.clipping |= slice->is_clipped;
}

/* Bins that a burst has are left out. */
static void add_spectrum(struct long_event *signal, const struct slice_state *state, float weight)
{
    const float *mean = state->threshold->mean;
    float most = signal->is_flat ? wideband_limit(&state->threshold->grid, mean) : INFINITY;
    for (uint32_t bin = signal->band.low; bin < signal->band.high; bin++) {
        if (state->is_in_event[bin] || mean[bin] > most)
            continue;
        signal->spectrum[bin] += weight * (mean[bin] - signal->floor[bin] * signal->scale);
        /* No FFT can have more than the slice's sum. */
        for (size_t i = 0;
             i < state->slice->fft_count && mean[bin] * SLICE_FFTS > signal->peak.power; i++) {
            const float *fft = state->slice->ffts + i * state->threshold->grid.bins;
            if (fft[bin] > signal->peak.power && fft[bin] > 2 * signal->floor[bin])
                peak_take(&signal->peak, &state->threshold->grid, fft, bin);
        }
    }
}

static bool has_spread_to(const struct long_event *signal, const struct slice_state *state,
                          const struct noise_floor *floor, uint32_t bin)
{
    float skirt = skirt_share * signal->power / (float)band_width(signal->band);
    if (state->is_in_event[bin] ||
        floor->background[bin] - signal->floor[bin] < MAX(signal->floor[bin], skirt))
        return false;
    for (guint i = 0; i < state->others->len; i++) {
        const struct long_event *other = state->others->pdata[i];
        if (other != signal && !other->is_wideband &&
            band_overlaps(other->band, (struct band){bin, bin + 1}))
            return false;
    }
    return true;
}

/* Moves the band's edges with a signal that drifts, or whose modulation starts late. */
static void follow(struct long_event *signal, const struct slice_state *state,
                   const struct noise_floor *floor)
{
    struct band band = signal->band, core = signal->core;
    struct band limit =
        band_widen(core, grid_bins_in(&floor->grid, max_excursion_hz), floor->grid.bins);
    while (band.low < core.low && !has_spread_to(signal, state, floor, band.low))
        band.low++;
    while (band.high > core.high && !has_spread_to(signal, state, floor, band.high - 1))
        band.high--;
    while (band.low > limit.low && has_spread_to(signal, state, floor, band.low - 1))
        band.low--;
    while (band.high < limit.high && has_spread_to(signal, state, floor, band.high))
        band.high++;
    if (band.low != signal->band.low || band.high != signal->band.high)
        set_band(signal, band);
}

void long_event_step(struct long_event *signal, struct slice_state *state, const struct run *run,
                     const struct noise_floor *floor)
{
    const struct grid *grid = &floor->grid;
    bool is_dense = signal->slices < DENSE_SLICES;
    bool is_sampled = is_dense || signal->slices % SPARSE_STEP == 0;
    float power = 0;
    enum presence presence = judge(signal, state, is_sampled, &power);
    uint32_t *absent = &signal->absent_slices;
    if (presence == ABSENT) {
        signal->absent_sum = (*absent)++ ? signal->absent_sum + power : power;
        signal->was_absent |= signal->has_begun;
        signal->has_ended = has_ended(signal, state->threshold);
    } else if (presence != OBSCURED) {
        bool is_back = presence == PRESENT && *absent <= grid_slices_in(grid, MAX_PAUSE_S);
        *absent -= is_back || !signal->has_begun ? *absent : MIN(*absent, RETURN_WEIGHT);
    }
    if (presence != ABSENT && presence != OBSCURED && *absent == 0) {
        extend(signal, state->slice, power, run, grid);
        if (is_sampled || power > signal->highest)
            add_spectrum(signal, state, is_dense ? 1 : (float)(is_sampled * SPARSE_STEP));
        if (is_sampled && !signal->is_wideband) {
            float around = power_around(signal, state->threshold);
            signal->around += (around - signal->around) * (signal->around > 0 ? 0.25F : 1);
            if (signal->scale == 1)
                follow(signal, state, floor);
        }
        signal->slices_since_full = power > signal->power / 2 ? 0 : signal->slices_since_full + 1;
        if (signal->is_wideband ||
            !memchr(state->is_in_event + signal->band.low, 1, band_width(signal->band))) {
            signal->highest = MAX(signal->highest, power);
            signal->power += (MIN(power, max_rise * signal->power) - signal->power) * smoothing;
        }
    }
    signal->slices++;
}

void long_event_absorb(struct long_event *signal, const struct long_event *other)
{
    for (uint32_t bin = other->band.low; bin < other->band.high; bin++) {
        signal->spectrum[bin] = fmax(signal->spectrum[bin], other->spectrum[bin]);
        signal->floor[bin] = MIN(signal->floor[bin], other->floor[bin]);
    }
    signal->band = band_union(signal->band, other->band);
    signal->end_sample = MAX(signal->end_sample, other->end_sample);
    if (other->peak.power > signal->peak.power)
        signal->peak = other->peak;
}

struct event long_event_measure(const struct long_event *signal, const struct grid *grid)
{
    struct event event = signal->event;
    event.sample_count = MAX(signal->end_sample, event.first_sample + 1) - event.first_sample;
    double slices = (double)event.sample_count / (SLICE_FFTS * grid_hop(grid));
    g_autofree float *spectrum = g_new(float, grid->bins);
    for (uint32_t bin = 0; bin < grid->bins; bin++)
        spectrum[bin] = (float)(fmax(signal->spectrum[bin], 0) / slices);
    event_measure(&event, grid, (struct band){0, grid->bins}, spectrum, 1, signal->floor);
    peak_measure(&signal->peak, grid, &event);
    return event;
}

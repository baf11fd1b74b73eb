#include "features/events/detect/track.h"

#include <math.h>

#include "base/level.h"

enum {
    /* An edge is judged against the highest power in this many FFTs from it. */
    EDGE_FFTS = 3 * SLICE_FFTS
};

/* It lies where the power is clear of the noise, but within these shares of that highest. */
static const float edge_noise_ratio = 5;
static const float min_edge_share = 0.05F, max_edge_share = 0.3F;
/* Of the power, outside either end of the occupied bandwidth. */
static const double outside_share = 0.005;
static const float station_ratio = 4;

struct track *track_create(const struct grid *grid, uint64_t id, uint64_t slice_number,
                           struct band band)
{
    struct track *track = g_new(struct track, 1);
    *track = (struct track){.id = id,
                            .first_slice = slice_number,
                            .last_slice = slice_number,
                            .band = band,
                            .slices = 1,
                            .spectrum = g_new0(float, grid->bins),
                            .envelope = g_array_new(false, true, sizeof(float))};
    return track;
}

void track_destroy(struct track *track)
{
    if (!track)
        return;
    g_free(track->spectrum);
    track_cells_give_up(&track->cells);
    g_array_unref(track->envelope);
    g_free(track);
}

static int64_t first_fft(const struct track *track)
{
    return (int64_t)track->first_slice * SLICE_FFTS;
}

/* Makes room for `count` FFTs from the start of that slice, and returns the first. */
static float *envelope_at(struct track *track, uint64_t slice_number, guint count)
{
    guint offset = (guint)(slice_number - track->first_slice) * SLICE_FFTS;
    g_array_set_size(track->envelope, MAX(track->envelope->len, offset + count));
    return &g_array_index(track->envelope, float, offset);
}

float wideband_limit(const struct grid *grid, const float *bins)
{
    return station_ratio * grid_quantile(grid, bins, 0.5);
}

void track_add(struct track *track, const struct cluster *cluster, const struct slice *slice,
               const struct threshold *threshold, const struct noise_floor *floor)
{
    track->slices += slice->number != track->last_slice;
    track->last_slice = slice->number;
    if (track->is_continuous)
        return;
    struct band band = cluster->band;
    track->band = band_union(track->band, band);
    track->strength = MAX(track->strength, cluster->strength);
    track->is_clipped |= slice->is_clipped;
    float scale = track->is_wideband ? 1 : threshold->scale;
    if (track->is_wideband)
        track_cells_give_up(&track->cells);
    track_cells_add(&track->cells, &floor->grid, slice, band, scale);
    float most = track->is_wideband && threshold->is_flat
                     ? wideband_limit(&floor->grid, threshold->mean)
                     : INFINITY;
    for (size_t bin = band.low; bin < band.high; bin++)
        track->spectrum[bin] += MAX(MIN(threshold->mean[bin], most) - floor->level[bin] * scale, 0);

    float noise = band_sum(band, floor->level) * scale;
    track->noise = MAX(track->noise, noise);
    float *envelope = envelope_at(track, slice->number, slice->fft_count);
    for (size_t i = 0; i < slice->fft_count; i++) {
        const float *fft = slice->ffts + i * floor->grid.bins;
        envelope[i] += band_sum(band, fft) - noise;
        /* A steady carrier within the band is not the event's peak. */
        for (uint32_t bin = band.low; bin < band.high; bin++)
            if (fft[bin] > track->peak.power && fft[bin] > 2 * floor->level[bin] &&
                threshold->mean[bin] < most)
                peak_take(&track->peak, &floor->grid, fft, bin);
    }
}

void track_absorb(struct track *track, const struct track *other)
{
    if (other->first_slice < track->first_slice) {
        guint earlier = (guint)(track->first_slice - other->first_slice) * SLICE_FFTS;
        g_autofree float *zeros = g_new0(float, earlier);
        g_array_prepend_vals(track->envelope, zeros, earlier);
        track->first_slice = other->first_slice;
    }
    float *envelope = envelope_at(track, other->first_slice, other->envelope->len);
    for (guint i = 0; i < other->envelope->len; i++)
        envelope[i] += g_array_index(other->envelope, float, i);
    for (size_t bin = other->band.low; bin < other->band.high; bin++)
        track->spectrum[bin] += other->spectrum[bin];
    track_cells_add_all(&track->cells, &other->cells);
    track->last_slice = MAX(track->last_slice, other->last_slice);
    track->band = band_union(track->band, other->band);
    track->strength = MAX(track->strength, other->strength);
    track->noise = MAX(track->noise, other->noise);
    track->is_clipped |= other->is_clipped;
    track->key = track->key ? track->key : other->key;
    if (other->peak.power > track->peak.power)
        track->peak = other->peak;
}

float track_power_at(const struct track *track, int64_t fft)
{
    int64_t index = fft - first_fft(track);
    return index >= 0 && index < track->envelope->len ? g_array_index(track->envelope, float, index)
                                                      : 0;
}

float track_edge_level(float power, float noise)
{
    return CLAMP(edge_noise_ratio * noise, power * min_edge_share, power * max_edge_share);
}

/* Walks in from `outermost` in the direction `step`, to where the power rises. */
static double find_edge(const struct track *track, int64_t outermost, int step)
{
    float highest = 0;
    for (int i = 0; i < EDGE_FFTS; i++)
        highest = MAX(highest, track_power_at(track, outermost + i * step));
    float level = track_edge_level(highest, track->noise);
    for (int i = 0; i < EDGE_FFTS; i++) {
        int64_t fft = outermost + i * step;
        float inner = track_power_at(track, fft), outer = track_power_at(track, fft - step);
        if (inner > level)
            return (double)fft - step * (double)((inner - level) / (inner - outer));
    }
    return (double)outermost;
}

struct interval track_interval(const struct track *track)
{
    int64_t first = first_fft(track);
    struct interval interval = {find_edge(track, first, 1),
                                find_edge(track, first + track->envelope->len - 1, -1)};
    if (track->is_continuous)
        interval.end = (double)(track->last_slice + 1) * SLICE_FFTS;
    interval.end = fmax(interval.end, interval.start + 1);
    return interval;
}

bool track_is_flat(const struct track *track)
{
    return 2 * track->flat_slices > track->slices;
}

double track_mean_power(const struct track *track)
{
    struct interval interval = track_interval(track);
    double ffts = track->is_continuous ? track->envelope->len : interval.end - interval.start;
    return (double)band_sum(track->band, track->spectrum) * SLICE_FFTS / ffts;
}

bool track_stops_abruptly(const struct track *track)
{
    int64_t last = first_fft(track) + track->envelope->len - 1;
    float sum = 0;
    for (int i = 0; i < EDGE_FFTS; i++)
        sum += track_power_at(track, last - i);
    return sum / EDGE_FFTS > edge_noise_ratio * track->noise;
}

/* The place below which that share of the power lies. Bin b reaches from b to b + 1. */
static double spectrum_quantile(const float *spectrum, struct band band, double share)
{
    double left = share * band_sum(band, spectrum);
    for (uint32_t bin = band.low; bin < band.high; bin++) {
        if (left < spectrum[bin])
            return bin + left / spectrum[bin];
        left -= spectrum[bin];
    }
    return band.high;
}

/* The window spreads the DC spike over three bins. */
static float floor_without_spike(const struct grid *grid, const float *floor, uint32_t bin)
{
    uint32_t centre = grid->bins / 2;
    return bin + 1 >= centre && bin <= centre + 1
               ? MIN(floor[bin], (floor[centre - 2] + floor[centre + 2]) / 2)
               : floor[bin];
}

/* The DC spike is no noise, nor are the stations within a wipe-out. */
static double noise_between(const struct grid *grid, const float *floor, double low, double high)
{
    float most = high - low > grid->bins / 2.0 ? wideband_limit(grid, floor) : INFINITY;
    double sum = 0;
    for (uint32_t bin = (uint32_t)low; bin < high; bin++)
        sum += MIN(floor_without_spike(grid, floor, bin), most) *
               (fmin(high, bin + 1) - fmax(low, bin));
    return sum;
}

static double bin_hz(const struct grid *grid)
{
    return grid->sample_rate_hz / grid->bins;
}

void event_measure(struct event *event, const struct grid *grid, struct band band,
                   const float *spectrum, double slices, const float *floor)
{
    double low = spectrum_quantile(spectrum, band, outside_share);
    double high = spectrum_quantile(spectrum, band, 1 - outside_share);
    event->duration_s = (double)event->sample_count / grid->sample_rate_hz;
    event->frequency_hz =
        event->tuning.frequency_hz + (low + high - 1 - grid->bins) / 2 * bin_hz(grid);
    event->bandwidth_hz = (high - low) * bin_hz(grid);
    event->snr_db =
        level_dbfs(band_sum(band, spectrum) / slices / noise_between(grid, floor, low, high));
}

struct band event_band(const struct grid *grid, const struct event *event)
{
    double middle =
        (event->frequency_hz - event->tuning.frequency_hz) / bin_hz(grid) + (grid->bins + 1) / 2.0;
    double half = event->bandwidth_hz / 2 / bin_hz(grid);
    return (struct band){(uint32_t)fmax(middle - half, 0),
                         (uint32_t)fmin(ceil(middle + half), grid->bins)};
}

struct event track_measure(const struct track *track, const struct run *run,
                           const struct noise_floor *floor)
{
    const struct grid *grid = &floor->grid;
    struct interval interval = track_interval(track);
    double ffts = interval.end - interval.start;
    double first_sample = fmax(0, (interval.start + 1) * grid_hop(grid));
    struct event event = {.time_s =
                              timeline_time_s(&run->timeline, first_sample, grid->sample_rate_hz),
                          .first_sample = run->first_sample + (uint64_t)first_sample,
                          .sample_count = (uint64_t)ceil(ffts * grid_hop(grid)),
                          .is_truncated = interval.start < BORDER_FFTS,
                          .clipping = track->is_clipped,
                          .tuning = run->tuning,
                          .key = track->key};
    event_measure(&event, grid, track->band, track->spectrum, ffts / SLICE_FFTS, floor->level);
    peak_measure(&track->peak, grid, &event);
    return event;
}

bool run_wants(const struct run *run, float strength)
{
    return strength >= pow(10, run->sink->margin_db / 10);
}

void run_report(const struct run *run, const struct event *event, float strength)
{
    if (run_wants(run, strength))
        run->sink->on_event(run->sink->context, event);
}

#include "features/events/detect/track.h"

#include <math.h>

#include "base/level.h"

enum {
    /* An edge is judged against the highest power in this many FFTs from it. */
    EDGE_FFTS = 3 * SLICE_FFTS
};

/* It lies where the power is clear of the noise, but within these shares of that highest. */
static const float edge_noise_ratio = 5;
static const float least_edge_share = 0.05F, most_edge_share = 0.3F;
/* Of the power, outside either end of the occupied bandwidth. */
static const double outside_share = 0.005;

struct trail *trail_create(const struct grid *grid, uint64_t id, uint64_t slice_number,
                           struct band band)
{
    struct trail *trail = g_new(struct trail, 1);
    *trail = (struct trail){.id = id,
                            .first_slice = slice_number,
                            .last_slice = slice_number,
                            .band = band,
                            .slices = 1,
                            .spectrum = g_new0(float, grid->bins),
                            .series = g_array_new(false, true, sizeof(float))};
    return trail;
}

void trail_destroy(struct trail *trail)
{
    if (!trail)
        return;
    g_free(trail->spectrum);
    g_array_unref(trail->series);
    g_free(trail);
}

static int64_t first_fft(const struct trail *trail)
{
    return (int64_t)trail->first_slice * SLICE_FFTS;
}

/* Makes room for `count` FFTs from the start of that slice, and returns the first. */
static float *series_at(struct trail *trail, uint64_t slice_number, guint count)
{
    guint offset = (guint)(slice_number - trail->first_slice) * SLICE_FFTS;
    g_array_set_size(trail->series, MAX(trail->series->len, offset + count));
    return &g_array_index(trail->series, float, offset);
}

static void note_peak(struct trail *trail, float power, uint32_t bin)
{
    if (power > trail->peak) {
        trail->peak = power;
        trail->peak_bin = bin;
    }
}

void trail_add(struct trail *trail, const struct core *core, const struct slice *slice,
               const struct scan *scan, const struct floor *floor)
{
    trail->slices += slice->number != trail->last_slice;
    trail->last_slice = slice->number;
    if (trail->is_steady)
        return;
    struct band band = core->band;
    trail->band = band_union(trail->band, band);
    trail->strength = MAX(trail->strength, core->strength);
    float scale = trail->is_wide ? 1 : scan->scale;
    for (size_t bin = band.low; bin < band.high; bin++)
        trail->spectrum[bin] += MAX(scan->mean[bin] - floor->level[bin] * scale, 0);

    float noise = band_sum(band, floor->level) * scale;
    trail->noise = MAX(trail->noise, noise);
    float *series = series_at(trail, slice->number, slice->fft_count);
    for (size_t i = 0; i < slice->fft_count; i++) {
        const float *fft = slice->ffts + i * floor->grid.bins;
        series[i] += band_sum(band, fft) - noise;
        /* A steady carrier within the band is not the event's peak. */
        for (uint32_t bin = band.low; bin < band.high; bin++)
            if (fft[bin] > trail->peak && fft[bin] > 2 * floor->level[bin])
                note_peak(trail, fft[bin], bin);
    }
}

void trail_merge(struct trail *trail, const struct trail *other)
{
    if (other->first_slice < trail->first_slice) {
        guint earlier = (guint)(trail->first_slice - other->first_slice) * SLICE_FFTS;
        g_autofree float *zeros = g_new0(float, earlier);
        g_array_prepend_vals(trail->series, zeros, earlier);
        trail->first_slice = other->first_slice;
    }
    float *series = series_at(trail, other->first_slice, other->series->len);
    for (guint i = 0; i < other->series->len; i++)
        series[i] += g_array_index(other->series, float, i);
    for (size_t bin = other->band.low; bin < other->band.high; bin++)
        trail->spectrum[bin] += other->spectrum[bin];
    trail->last_slice = MAX(trail->last_slice, other->last_slice);
    trail->band = band_union(trail->band, other->band);
    trail->strength = MAX(trail->strength, other->strength);
    trail->noise = MAX(trail->noise, other->noise);
    note_peak(trail, other->peak, other->peak_bin);
}

float trail_power_at(const struct trail *trail, int64_t fft)
{
    int64_t index = fft - first_fft(trail);
    return index >= 0 && index < trail->series->len ? g_array_index(trail->series, float, index)
                                                    : 0;
}

/* Walks in from `outermost` in the direction `step`, to where the power rises. */
static double find_edge(const struct trail *trail, int64_t outermost, int step)
{
    float highest = 0;
    for (int i = 0; i < EDGE_FFTS; i++)
        highest = MAX(highest, trail_power_at(trail, outermost + i * step));
    float threshold = CLAMP(edge_noise_ratio * trail->noise, highest * least_edge_share,
                            highest * most_edge_share);
    for (int i = 0; i < EDGE_FFTS; i++) {
        int64_t fft = outermost + i * step;
        float inner = trail_power_at(trail, fft), outer = trail_power_at(trail, fft - step);
        if (inner > threshold)
            return (double)fft - step * (double)((inner - threshold) / (inner - outer));
    }
    return (double)outermost;
}

struct extent trail_extent(const struct trail *trail)
{
    int64_t first = first_fft(trail);
    struct extent extent = {find_edge(trail, first, 1),
                            find_edge(trail, first + trail->series->len - 1, -1)};
    if (trail->is_steady)
        extent.end = (double)(trail->last_slice + 1) * SLICE_FFTS;
    extent.end = fmax(extent.end, extent.start + 1);
    return extent;
}

double trail_energy(const struct trail *trail)
{
    return (double)band_sum(trail->band, trail->spectrum) * SLICE_FFTS;
}

/* The place below which that share of the power lies. Bin b reaches from b to b + 1. */
static double spectrum_quantile(const struct trail *trail, double share)
{
    double left = share * band_sum(trail->band, trail->spectrum);
    for (uint32_t bin = trail->band.low; bin < trail->band.high; bin++) {
        if (left < trail->spectrum[bin])
            return bin + left / trail->spectrum[bin];
        left -= trail->spectrum[bin];
    }
    return trail->band.high;
}

static double noise_between(const struct floor *floor, double low, double high)
{
    double sum = 0;
    for (uint32_t bin = (uint32_t)low; bin < high; bin++)
        sum += floor->level[bin] * (fmin(high, bin + 1) - fmax(low, bin));
    return sum;
}

struct event trail_measure(const struct trail *trail, const struct floor *floor)
{
    const struct grid *grid = &floor->grid;
    double bin_hz = grid->sample_rate_hz / grid->bins, centre = grid->bins / 2.0;
    double low = spectrum_quantile(trail, outside_share);
    double high = spectrum_quantile(trail, 1 - outside_share);
    struct extent extent = trail_extent(trail);
    double ffts = extent.end - extent.start;
    double first_sample = fmax(0, (extent.start + 1) * grid_hop(grid));
    double samples = ffts * grid_hop(grid);
    return (struct event){
        .time_s = first_sample / grid->sample_rate_hz,
        .duration_s = samples / grid->sample_rate_hz,
        .frequency_hz = ((low + high - 1) / 2 - centre) * bin_hz,
        .bandwidth_hz = (high - low) * bin_hz,
        .peak_dbfs = level_dbfs(trail->peak),
        .peak_hz = (trail->peak_bin - centre) * bin_hz,
        .snr_db = level_dbfs(trail_energy(trail) / ffts / noise_between(floor, low, high)),
        .first_sample = (uint64_t)first_sample,
        .sample_count = (uint64_t)ceil(samples),
    };
}

#include "features/events/detect/track_split.h"

#include <string.h>

#include "features/events/detect/lobes.h"

/* A slice that is empty but for one strip at a time. */
struct stage {
    const struct noise_floor *floor;
    float *ffts;
    struct threshold threshold;
};

static int compare_strips(const void *a, const void *b)
{
    const struct strip *left = a, *right = b;
    return (left->slice_number > right->slice_number) - (left->slice_number < right->slice_number);
}

/* Creates the part with its first strip. */
static void add_strip(struct track **part, struct stage *stage, const struct track_cells *cells,
                      const struct strip *strip, struct band band)
{
    const struct grid *grid = &stage->floor->grid;
    float *mean = stage->threshold.mean;
    size_t bytes = band_width(band) * sizeof(float);
    memset(mean + band.low, 0, bytes);
    for (uint32_t fft = 0; fft < strip->fft_count; fft++) {
        float *row = stage->ffts + (size_t)fft * grid->bins;
        memcpy(row + band.low, strip_row(cells, strip, fft) + (band.low - strip->band.low), bytes);
        for (uint32_t bin = band.low; bin < band.high; bin++)
            mean[bin] += row[bin] / (float)strip->fft_count;
    }
    float noise = band_sum(band, stage->floor->level) / (float)band_width(band) * strip->scale;
    struct cluster cluster = {band, .strength = threshold_strength(mean, band, noise)};
    struct slice slice = {strip->slice_number, strip->fft_count, .ffts = stage->ffts};
    stage->threshold.scale = strip->scale;
    if (!*part)
        *part = track_create(grid, 0, strip->slice_number, band);
    track_add(*part, &cluster, &slice, &stage->threshold, stage->floor);
    for (size_t fft = 0; fft < strip->fft_count; fft++)
        memset(stage->ffts + fft * grid->bins + band.low, 0, bytes);
}

static int compare_ends(const void *a, const void *b)
{
    const struct track *left = *(struct track *const *)a, *right = *(struct track *const *)b;
    return (left->last_slice > right->last_slice) - (left->last_slice < right->last_slice);
}

GPtrArray *track_split(const struct track *track, const struct noise_floor *floor)
{
    /* Clipping makes products of two signals that look like a third. */
    g_autoptr(GArray) shares = track->is_clipped ? NULL : lobes_find_shares(&track->cells, floor);
    if (!shares)
        return NULL;
    g_autoptr(GArray) strips = g_array_copy(track->cells.strips);
    g_array_sort(strips, compare_strips);
    g_autofree float *room = g_new0(float, (SLICE_FFTS + 1) * (size_t)floor->grid.bins);
    struct stage stage = {floor, room + floor->grid.bins, {.grid = floor->grid, .mean = room}};

    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)track_destroy);
    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        struct track *part = NULL;
        for (guint j = 0; j < strips->len; j++) {
            const struct strip *strip = &g_array_index(strips, struct strip, j);
            if (strip->slice_number >= share->first_slice &&
                strip->slice_number <= share->last_slice && band_overlaps(strip->band, share->band))
                add_strip(&part, &stage, &track->cells, strip,
                          (struct band){MAX(strip->band.low, share->band.low),
                                        MIN(strip->band.high, share->band.high)});
        }
        if (part)
            g_ptr_array_add(parts, part);
    }
    g_ptr_array_sort(parts, compare_ends);
    struct track *last = parts->pdata[parts->len - 1];
    last->id = track->id;
    last->key = track->key;
    return parts;
}

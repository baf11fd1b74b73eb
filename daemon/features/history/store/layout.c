#include "features/history/store/layout.h"

#include <glib.h>
#include <math.h>

const int64_t history_tier_s[HISTORY_TIERS] = {1, 5, 15, 60, 300, 900, 3600, 14400, 43200};

int64_t history_tile_of(int tier, int64_t time_s)
{
    return history_divide(time_s, history_tier_s[tier] * TILE_ROWS);
}

int history_tier_for(uint32_t duration_s)
{
    int tier = 0;
    while (tier + 1 < HISTORY_TIERS && history_tier_s[tier + 1] <= duration_s)
        tier++;
    return tier;
}

/* Unknown values are equal, and come last. */
static double difference(double a, double b)
{
    return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : a - b;
}

struct bins_selection history_select_bins(const struct bins *bins)
{
    return bins_select(bins, (struct frequency_range){NAN, NAN}, HISTORY_MAX_BINS);
}

int history_grid_compare(const struct history_grid *a, const struct history_grid *b)
{
    const double differences[] = {
        a->bins.start_hz - b->bins.start_hz,   a->bins.bin_hz - b->bins.bin_hz,
        (double)a->bins.count - b->bins.count, a->noise_bandwidth_hz - b->noise_bandwidth_hz,
        a->is_imported - b->is_imported,       a->tier - b->tier,
        difference(a->gain_db, b->gain_db),    difference(a->calibration_db, b->calibration_db),
        (int)a->basis - (int)b->basis,         (a->run > b->run) - (a->run < b->run)};
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

unsigned history_zooms(uint32_t bins)
{
    unsigned zooms = 1;
    while (history_zoom_bins(bins, zooms - 1) > ZOOM_MAX_BINS)
        zooms++;
    return zooms;
}

uint32_t history_zoom_bins(uint32_t bins, unsigned zoom)
{
    return bins ? ((bins - 1) >> (zoom * ZOOM_SHIFT)) + 1 : 0;
}

uint32_t history_strip_bins(uint32_t bins, int64_t strip)
{
    if (strip < 0 || strip / STRIPS_PER_ZOOM >= history_zooms(bins))
        return 0;
    int64_t left = history_zoom_bins(bins, (unsigned)(strip / STRIPS_PER_ZOOM)) -
                   strip % STRIPS_PER_ZOOM * STRIP_BINS;
    return (uint32_t)CLAMP(left, 0, STRIP_BINS);
}

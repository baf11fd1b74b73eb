#include "features/recordings/calls/station_finder.h"

#include <math.h>

#include "features/recordings/recordings.h"

/* Ratios of power. */
static const double min_prominence = 2.5, min_rise = 6;
static const double image_ratio = 100, splatter_ratio = 30000;
/* Broadcast FM leaves some noise to be seen within this. */
static const double surroundings_hz = 150e3;
static const double noise_quantile = 0.15;
/* The radio's filter lowers the noise in the rest of the band. */
static const double flat_share = 0.9;

void station_finder_clear(struct station_finder *finder)
{
    g_clear_pointer(&finder->quiet.power, g_free);
}

/* Each cell becomes the mean of those within half the resolution. */
static struct cells smooth(const struct cells *cells, double resolution_hz)
{
    struct cells result = cells_create(cells->axis);
    size_t count = cells->axis.count,
           reach = (size_t)lround(resolution_hz / 2 / cells->axis.bin_hz);
    for (size_t i = 0; i < count; i++) {
        size_t first = i - MIN(i, reach), end = MIN(i + reach + 1, count);
        for (size_t k = first; k < end; k++)
            result.power[i] += cells->power[k];
        result.power[i] /= (float)(end - first);
    }
    return result;
}

static void keep_least(struct station_finder *finder, const struct cells *smoothed)
{
    if (!finder->quiet.power) {
        finder->quiet = cells_create(smoothed->axis);
        cells_add(&finder->quiet, smoothed, 1);
    }
    for (size_t i = 0; i < smoothed->axis.count; i++)
        finder->quiet.power[i] = MIN(finder->quiet.power[i], smoothed->power[i]);
}

void station_finder_learn(struct station_finder *finder, const struct cells *cells,
                          double resolution_hz)
{
    struct cells smoothed = smooth(cells, resolution_hz);
    keep_least(finder, &smoothed);
    g_free(smoothed.power);
}

static int compare_floats(const void *a, const void *b)
{
    float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

static double noise_per_hz(const struct cells *quiet, size_t peak, double peak_power)
{
    size_t edge = (size_t)(quiet->axis.count * (1 - flat_share) / 2);
    size_t reach = (size_t)(surroundings_hz / quiet->axis.bin_hz);
    size_t middle = CLAMP(peak, edge, quiet->axis.count - 1 - edge);
    size_t first = MAX(middle - MIN(middle, reach), edge);
    size_t count = MIN(middle + reach + 1, quiet->axis.count - edge) - first;
    g_autofree float *sorted = g_memdup2(quiet->power + first, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_floats);
    double around = sorted[(size_t)(noise_quantile * (double)count)];
    /* The floor may be higher here, unless that was the station itself. */
    double here = fmin(quiet->power[peak], fmin(2 * around, peak_power / 30));
    return fmax(around, here) / quiet->axis.bin_hz;
}

/* The lowest cell on the way from a peak to a higher one. */
static size_t find_valley(const struct cells *smoothed, size_t peak, long step)
{
    const float *power = smoothed->power;
    long reach = lround(surroundings_hz / smoothed->axis.bin_hz);
    size_t lowest = peak;
    for (long i = (long)peak + step;
         i >= 0 && i < smoothed->axis.count && labs(i - (long)peak) <= reach; i += step) {
        if (power[i] > power[peak] || (step < 0 && power[i] == power[peak]))
            break;
        lowest = power[i] < power[lowest] ? (size_t)i : lowest;
    }
    return lowest;
}

/* Whether the event is about that peak, or it is a neighbour that has come on by itself. */
static bool is_wanted(const struct cells *smoothed, const struct cells *quiet, size_t peak,
                      const struct station_query *query)
{
    double hz = cells_frequency_hz(smoothed, peak), power = smoothed->power[peak];
    double middle_hz = (query->band.start_hz + query->band.stop_hz) / 2;
    if (fmin(fabs(hz - query->peak_hz), fabs(hz - middle_hz)) < 1.25 * query->resolution_hz)
        return true;
    double mirrored = smoothed->power[cells_index(smoothed, 2 * query->centre_hz - hz)];
    return power > min_rise * quiet->power[peak] && power * image_ratio > mirrored &&
           power * splatter_ratio > smoothed->power[cells_index(smoothed, query->peak_hz)];
}

static int compare_powers(const void *a, const void *b)
{
    const struct station *left = a, *right = b;
    return (left->power < right->power) - (left->power > right->power);
}

GArray *station_finder_find(struct station_finder *finder, const struct cells *cells,
                            const struct station_query *query)
{
    GArray *stations = g_array_new(false, false, sizeof(struct station));
    struct cells smoothed = smooth(cells, query->resolution_hz);
    keep_least(finder, &smoothed);
    size_t last = cells_index(cells, query->band.stop_hz + CALL_NEIGHBOUR_REACH_HZ);
    for (size_t i = cells_index(cells, query->band.start_hz - CALL_NEIGHBOUR_REACH_HZ); i <= last;
         i++) {
        size_t below = find_valley(&smoothed, i, -1), above = find_valley(&smoothed, i, 1);
        double power = smoothed.power[i];
        if (!(power > min_prominence * MAX(smoothed.power[below], smoothed.power[above])) ||
            !is_wanted(&smoothed, &finder->quiet, i, query))
            continue;
        struct frequency_range own = {cells_frequency_hz(cells, below),
                                      cells_frequency_hz(cells, above)};
        double noise = noise_per_hz(&finder->quiet, i, power);
        struct station station = {cells_centroid_hz(cells, cells_frequency_hz(cells, i),
                                                    query->resolution_hz, own, noise),
                                  power * query->resolution_hz / cells->axis.bin_hz, noise};
        g_array_append_val(stations, station);
    }
    g_free(smoothed.power);
    g_array_sort(stations, compare_powers);
    return stations;
}

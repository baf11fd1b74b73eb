#include "features/events/detect/continuous_signals.h"

#include <math.h>
#include <string.h>

enum {
    SURVEY_SLICES = 16,
    GROUP_BINS = 16,
    QUANTILE_BINS = 64,
    /* Restlessness, in slices: for one visit, to be part of the station, and at most. */
    VISIT_SLICES = 32,
    MEMBER_SLICES = 4 * VISIT_SLICES,
    RESTLESS_SLICES = 8 * VISIT_SLICES,
    MOST_SLICES = 3000,
};

/* What is raised over more than this is the shape of the noise. */
static const double widest_station_hz = 300e3;
static const double widest_swing_hz = 100e3;
/* Powers, as multiples of the noise around or of the station's usual total. */
static const float prominence = 2.5F;
static const float calm_rise = 1.15F, restless_rise = 10, deficit = 0.9F, collapse = 0.02F;
static const float fading_prominence = 5;

void continuous_signals_init(struct continuous_signals *continuous_signals, const struct grid *grid)
{
    *continuous_signals =
        (struct continuous_signals){.grid = *grid,
                                    .is_station = g_new0(uint8_t, grid->bins),
                                    .baseline = g_new0(float, grid->bins / GROUP_BINS),
                                    .absent_slices = g_new0(uint8_t, grid->bins),
                                    .is_covered = g_new0(uint8_t, grid->bins),
                                    .restlessness = g_new0(uint16_t, grid->bins)};
}

void continuous_signals_clear(struct continuous_signals *continuous_signals)
{
    g_free(continuous_signals->is_station);
    g_free(continuous_signals->baseline);
    g_free(continuous_signals->absent_slices);
    g_free(continuous_signals->is_covered);
    g_free(continuous_signals->restlessness);
}

void continuous_signals_forget(struct continuous_signals *continuous_signals)
{
    memset(continuous_signals->restlessness, 0,
           continuous_signals->grid.bins * sizeof *continuous_signals->restlessness);
    continuous_signals->slices_to_survey = 0;
}

/* ---- Where they are ---- */

void continuous_signals_adopt(struct continuous_signals *continuous_signals, struct floor *floor,
                              struct band band)
{
    if (band_width(band) > grid_bins_in(&continuous_signals->grid, widest_station_hz))
        return;
    for (size_t bin = band.low; bin < band.high; bin++) {
        continuous_signals->restlessness[bin] = MOST_SLICES;
        floor->usual[bin] = floor->mean[bin];
    }
    continuous_signals->slices_to_survey = 0;
}

/* Each result is the least (`sign` 1) or the greatest (-1) of the values within reach. */
static void spread_extremes(const float *values, uint32_t count, uint32_t reach, float sign,
                            float *results)
{
    for (uint32_t i = 0; i < count; i++) {
        struct band around = band_widen((struct band){i, i + 1}, reach, count);
        float least = INFINITY;
        for (uint32_t j = around.low; j < around.high; j++)
            least = MIN(least, sign * values[j]);
        results[i] = sign * least;
    }
}

/* For each group of bins, the floor with all that is as narrow as a station cut off. */
static void find_baseline(const struct floor *floor, float *baseline)
{
    const struct grid *grid = &floor->grid;
    uint32_t groups = grid->bins / GROUP_BINS;
    uint32_t reach = grid_bins_in(grid, widest_station_hz / 2) / GROUP_BINS;
    g_autofree float *eroded = g_new(float, groups);
    for (uint32_t i = 0; i < groups; i++) {
        struct band group = {i * GROUP_BINS, (i + 1) * GROUP_BINS};
        baseline[i] = band_sum(group, floor->level) / GROUP_BINS;
    }
    spread_extremes(baseline, groups, reach, 1, eroded);
    spread_extremes(eroded, groups, reach, -1, baseline);

    /* A narrow passband between its own slopes is no station, nor is noise beside a carrier. */
    float levels[QUANTILE_BINS];
    for (size_t i = 0; i < QUANTILE_BINS; i++)
        levels[i] = floor->level[i * (grid->bins / QUANTILE_BINS)];
    float noise = ranked(levels, QUANTILE_BINS, QUANTILE_BINS / 3);
    for (uint32_t i = 0; i < groups; i++)
        baseline[i] = groups > 2 * reach ? MAX(baseline[i], noise) : noise;
}

/* The DC spike keeps still, and lies just where people tune to look for bursts. */
static bool is_dc_spike(struct band run, uint32_t bins)
{
    return run.low >= bins / 2 - 1 && run.high <= bins / 2 + 2;
}

/* A station has bins that are never quiet, or that it has just visited. It reaches as far around
 * them as its mean spectrum does. */
static void survey(struct continuous_signals *continuous_signals, const struct floor *floor)
{
    uint32_t bins = continuous_signals->grid.bins;
    find_baseline(floor, continuous_signals->baseline);
    g_autofree uint8_t *is_certain = g_new(uint8_t, bins);
    g_autofree uint8_t *is_likely = g_new(uint8_t, bins);
    for (uint32_t bin = 0; bin < bins; bin++) {
        uint16_t *restlessness = &continuous_signals->restlessness[bin];
        *restlessness -= MIN(*restlessness, SURVEY_SLICES);
        float threshold = prominence * continuous_signals->baseline[bin / GROUP_BINS];
        is_certain[bin] = floor->level[bin] > threshold || *restlessness >= MEMBER_SLICES;
        is_likely[bin] = is_certain[bin] || floor->usual[bin] > threshold;
    }

    memset(continuous_signals->is_station, 0, bins);
    for (struct band run = {0}; band_next_run(is_likely, bins, &run);) {
        if (is_dc_spike(run, bins) || !memchr(is_certain + run.low, 1, band_width(run)))
            continue;
        struct band band = band_widen(run, band_width(run) / 8 + 1, bins);
        memset(continuous_signals->is_station + band.low, 1, band_width(band));
    }
    continuous_signals->slices_to_survey = SURVEY_SLICES;
}

/* ---- What they account for ---- */

struct outreach {
    uint32_t free_bins; /* so far a station may go at any level */
    float total; /* further on, only a click of it can: that falls with the square of distance */
};

/* How many covered bins on from `edge`, in the direction `step`, may be the station's. */
static uint32_t reach_out(const struct continuous_signals *continuous_signals,
                          const struct scan *scan, struct outreach outreach, uint32_t edge,
                          int step)
{
    uint32_t room = step < 0 ? edge : continuous_signals->grid.bins - 1 - edge;
    for (uint32_t distance = 1; distance <= room; distance++) {
        uint32_t bin = step < 0 ? edge - distance : edge + distance;
        bool is_too_strong = scan->mean[bin] * (float)distance * (float)distance > outreach.total;
        if (!continuous_signals->is_covered[bin] ||
            (distance > outreach.free_bins && is_too_strong))
            return distance - 1;
    }
    return room;
}

static bool is_restless(const struct continuous_signals *continuous_signals, struct band band)
{
    uint16_t most = 0;
    for (size_t bin = band.low; bin < band.high; bin++)
        most = MAX(most, continuous_signals->restlessness[bin]);
    return most >= RESTLESS_SLICES;
}

static void note_visits(struct continuous_signals *continuous_signals, const struct scan *scan,
                        struct band band)
{
    for (size_t bin = band.low; bin < band.high; bin++) {
        int visited = continuous_signals->restlessness[bin] + scan->is_warm[bin] * VISIT_SLICES;
        continuous_signals->restlessness[bin] = (uint16_t)MIN(visited, MOST_SLICES);
    }
}

static float rise_of(const struct floor *floor, const struct scan *scan, struct band band)
{
    return band_sum(band, scan->mean) / (band_sum(band, floor->usual) * scan->scale);
}

static float noise_in(const struct continuous_signals *continuous_signals, struct band band)
{
    float noise = 0;
    for (size_t bin = band.low; bin < band.high; bin++)
        noise += continuous_signals->baseline[bin / GROUP_BINS];
    return noise;
}

/* A deep fade still leaves more than noise. */
static bool is_absent(const struct continuous_signals *continuous_signals, const struct scan *scan,
                      struct band band, float rise)
{
    return rise < collapse * MIN(scan->lift, 1) &&
           (rise < collapse * collapse ||
            band_sum(band, scan->mean) < prominence * noise_in(continuous_signals, band));
}

/* Whether a clear station has only grown stronger, in all its bins alike. */
static bool is_fading(const struct continuous_signals *continuous_signals,
                      const struct floor *floor, const struct scan *scan, struct band band,
                      float rise)
{
    float out_of_shape = 0;
    for (size_t bin = band.low; bin < band.high; bin++)
        out_of_shape += MAX(scan->mean[bin] - 2 * rise * scan->scale * floor->usual[bin], 0);
    return band_sum(band, floor->usual) > fading_prominence * noise_in(continuous_signals, band) &&
           out_of_shape < band_sum(band, scan->mean) / 10;
}

/* Once a station has been away for more than a pause, whatever comes next in its place is new. */
static void note_presence(struct continuous_signals *continuous_signals, struct floor *floor,
                          const struct scan *scan, struct band home, bool is_present)
{
    uint32_t absent =
        is_present ? 0 : continuous_signals->absent_slices[(home.low + home.high) / 2] + 1U;
    if (absent > grid_slices_in(&continuous_signals->grid, LONGEST_PAUSE_S)) {
        for (size_t bin = home.low; bin < home.high; bin++) {
            continuous_signals->restlessness[bin] = 0;
            floor->usual[bin] = scan->mean[bin];
        }
        continuous_signals->slices_to_survey = absent = 0;
    }
    memset(continuous_signals->absent_slices + home.low, (int)absent, band_width(home));
}

static void explain(struct continuous_signals *continuous_signals, struct floor *floor,
                    struct scan *scan, struct band home, bool is_deaf)
{
    uint32_t swing_bins = grid_bins_in(&continuous_signals->grid, widest_swing_hz);
    bool has_left_home = rise_of(floor, scan, home) < deficit;
    struct outreach outreach = {has_left_home ? swing_bins : MIN(band_width(home), swing_bins),
                                band_sum(home, floor->usual) * scan->scale};
    struct band band = {home.low - reach_out(continuous_signals, scan, outreach, home.low, -1),
                        home.high +
                            reach_out(continuous_signals, scan, outreach, home.high - 1, 1)};
    float rise = rise_of(floor, scan, band);
    note_presence(continuous_signals, floor, scan, home,
                  is_deaf || !is_absent(continuous_signals, scan, band, rise));
    bool is_explained =
        rise < calm_rise ||
        (rise < restless_rise && (is_restless(continuous_signals, home) ||
                                  is_fading(continuous_signals, floor, scan, band, rise)));
    if (!is_explained)
        return;
    struct band near = band_widen(home, outreach.free_bins, continuous_signals->grid.bins);
    note_visits(continuous_signals, scan,
                (struct band){MAX(band.low, near.low), MIN(band.high, near.high)});
    memset(scan->is_warm + band.low, 0, band_width(band));
}

void continuous_signals_explain(struct continuous_signals *continuous_signals, struct floor *floor,
                                struct scan *scan, bool is_deaf)
{
    if (continuous_signals->slices_to_survey == 0)
        survey(continuous_signals, floor);
    continuous_signals->slices_to_survey--;

    uint32_t bins = continuous_signals->grid.bins;
    uint8_t *restrict is_covered = continuous_signals->is_covered;
    const uint8_t *is_station = continuous_signals->is_station, *is_warm = scan->is_warm;
    for (size_t bin = 0; bin < bins; bin++)
        is_covered[bin] = is_station[bin] | is_warm[bin];
    for (struct band home = {0}; band_next_run(is_station, bins, &home);)
        explain(continuous_signals, floor, scan, home, is_deaf);
}

#include "features/events/detect/continuous_signals.h"

#include <math.h>
#include <string.h>

enum {
    LOCATE_INTERVAL_SLICES = 16,
    GROUP_BINS = 16,
    /* A score falls by 1 in each slice. */
    SCORE_PER_HIT = 32,
    MEMBER_SCORE = 4 * SCORE_PER_HIT,
    MODULATED_SCORE = 8 * SCORE_PER_HIT,
    MAX_SCORE = 3000,
};

/* Anything wider is the shape of the noise floor. */
static const double max_width_hz = 300e3;
static const double max_deviation_hz = 100e3;
/* Powers, as multiples of the surrounding noise or of the signal's background total. */
static const float prominence = 2.5F;
static const float unmodulated_rise = 1.15F, modulated_rise = 10, deviated_share = 0.9F,
                   absent_share = 0.02F;
static const float fading_prominence = 5, skirts_share = 0.1F;
static const float one_sided_ratio = 10, neighbour_share = 0.2F;

void continuous_signals_init(struct continuous_signals *signals, const struct grid *grid)
{
    *signals = (struct continuous_signals){.grid = *grid,
                                           .is_continuous = g_new0(uint8_t, grid->bins),
                                           .baseline = g_new0(float, grid->bins / GROUP_BINS),
                                           .absent_slices = g_new0(uint8_t, grid->bins),
                                           .is_shaded = g_new0(uint8_t, grid->bins),
                                           .is_covered = g_new0(uint8_t, grid->bins),
                                           .hit_score = g_new0(uint16_t, grid->bins)};
}

void continuous_signals_clear(struct continuous_signals *signals)
{
    g_free(signals->is_continuous);
    g_free(signals->baseline);
    g_free(signals->absent_slices);
    g_free(signals->is_covered);
    g_free(signals->is_shaded);
    g_free(signals->hit_score);
}

void continuous_signals_reset(struct continuous_signals *signals)
{
    memset(signals->hit_score, 0, signals->grid.bins * sizeof *signals->hit_score);
    signals->slices_to_locate = 0;
}

/* ---- Locating ---- */

void continuous_signals_add(struct continuous_signals *signals, struct noise_floor *floor,
                            struct band band)
{
    if (band_width(band) > grid_bins_in(&signals->grid, max_width_hz))
        return;
    for (size_t bin = band.low; bin < band.high; bin++) {
        signals->hit_score[bin] = MAX_SCORE;
        floor->background[bin] = floor->mean[bin];
    }
    signals->slices_to_locate = 0;
}

/* Each result is the least (`sign` 1) or the greatest (-1) of the values within reach. */
static void sliding_extremes(const float *values, uint32_t count, uint32_t reach, float sign,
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

/* For each group of bins, the floor without anything as narrow as a signal: a morphological
 * opening. */
static void find_baseline(const struct noise_floor *floor, float *baseline)
{
    const struct grid *grid = &floor->grid;
    uint32_t groups = grid->bins / GROUP_BINS;
    uint32_t reach = grid_bins_in(grid, max_width_hz / 2) / GROUP_BINS;
    g_autofree float *eroded = g_new(float, groups);
    for (uint32_t i = 0; i < groups; i++) {
        struct band group = {i * GROUP_BINS, (i + 1) * GROUP_BINS};
        baseline[i] = band_sum(group, floor->level) / GROUP_BINS;
    }
    sliding_extremes(baseline, groups, reach, 1, eroded);
    sliding_extremes(eroded, groups, reach, -1, baseline);

    /* Neither a narrow passband between its roll-offs nor the noise beside a carrier is a
     * signal. */
    float noise = grid_quantile(&floor->grid, floor->level, 1.0 / 3);
    for (uint32_t i = 0; i < groups; i++)
        baseline[i] = groups > 2 * reach ? MAX(baseline[i], noise) : noise;
}

/* The DC spike is not modulated, and lies just where people tune to look for bursts. Their
 * skirts may have raised the background beside it a little. */
static bool is_dc_spike(const struct noise_floor *floor, const uint8_t *is_certain, struct band run)
{
    uint32_t centre = floor->grid.bins / 2;
    float within = 0, beside = 0;
    for (uint32_t bin = run.low; bin < run.high; bin++) {
        bool is_within = bin + 1 >= centre && bin <= centre + 1;
        if (is_certain[bin] && !is_within)
            return false;
        *(is_within ? &within : &beside) += floor->background[bin];
    }
    return beside < skirts_share * within;
}

/* A continuous signal has bins that are never quiet, or that it has recently deviated into. It
 * extends around them as far as its mean spectrum does. */
void continuous_signals_locate(struct continuous_signals *signals, const struct noise_floor *floor)
{
    uint32_t bins = signals->grid.bins;
    find_baseline(floor, signals->baseline);
    g_autofree uint8_t *is_certain = g_new(uint8_t, bins);
    g_autofree uint8_t *is_likely = g_new(uint8_t, bins);
    for (uint32_t bin = 0; bin < bins; bin++) {
        uint16_t *hit_score = &signals->hit_score[bin];
        *hit_score -= MIN(*hit_score, LOCATE_INTERVAL_SLICES);
        float limit = prominence * signals->baseline[bin / GROUP_BINS];
        is_certain[bin] = floor->level[bin] > limit || *hit_score >= MEMBER_SCORE;
        is_likely[bin] = is_certain[bin] || floor->background[bin] > limit;
    }

    memset(signals->is_continuous, 0, bins);
    for (struct band run = {0}; band_next_run(is_likely, bins, &run);) {
        if (is_dc_spike(floor, is_certain, run) ||
            !memchr(is_certain + run.low, 1, band_width(run)))
            continue;
        struct band band = band_widen(run, band_width(run) / 8 + 1, bins);
        memset(signals->is_continuous + band.low, 1, band_width(band));
    }
    signals->slices_to_locate = LOCATE_INTERVAL_SLICES;
}

/* ---- Masking ---- */

struct excursion {
    uint32_t free_bins; /* how far the signal may deviate at any level */
    float total; /* beyond that only its clicks reach, which fall with the square of distance */
};

/* How many covered bins beyond `edge`, in the direction `step`, may be the signal's. */
static uint32_t excursion_bins(const struct continuous_signals *signals,
                               const struct threshold *threshold, struct excursion excursion,
                               uint32_t edge, int step)
{
    uint32_t room = step < 0 ? edge : signals->grid.bins - 1 - edge;
    for (uint32_t distance = 1; distance <= room; distance++) {
        uint32_t bin = step < 0 ? edge - distance : edge + distance;
        bool is_too_strong =
            threshold->mean[bin] * (float)distance * (float)distance > excursion.total;
        if (!signals->is_covered[bin] || (distance > excursion.free_bins && is_too_strong))
            return distance - 1;
    }
    return room;
}

static bool is_modulated(const struct continuous_signals *signals, struct band band)
{
    uint16_t most = 0;
    for (size_t bin = band.low; bin < band.high; bin++)
        most = MAX(most, signals->hit_score[bin]);
    return most >= MODULATED_SCORE;
}

static void count_hits(struct continuous_signals *signals, const struct threshold *threshold,
                       struct band band)
{
    for (size_t bin = band.low; bin < band.high; bin++) {
        int score = signals->hit_score[bin] + threshold->is_active[bin] * SCORE_PER_HIT;
        signals->hit_score[bin] = (uint16_t)MIN(score, MAX_SCORE);
    }
}

static float rise_of(const struct noise_floor *floor, const struct threshold *threshold,
                     struct band band)
{
    return band_sum(band, threshold->mean) / (band_sum(band, floor->background) * threshold->scale);
}

float continuous_signals_noise(const struct continuous_signals *signals, struct band band)
{
    float noise = 0;
    for (size_t bin = band.low; bin < band.high; bin++)
        noise += signals->baseline[bin / GROUP_BINS];
    return noise;
}

/* A deep fade still leaves more than noise. */
static bool is_absent(const struct continuous_signals *signals, const struct threshold *threshold,
                      struct band band, float rise)
{
    return rise < absent_share * MIN(threshold->wideband_ratio, 1) &&
           (rise < absent_share * absent_share ||
            band_sum(band, threshold->mean) < prominence * continuous_signals_noise(signals, band));
}

/* Whether a clear signal has only grown stronger, in all its bins alike. */
static bool is_fading(const struct continuous_signals *signals, const struct noise_floor *floor,
                      const struct threshold *threshold, struct band band, float rise)
{
    float out_of_shape = 0;
    for (size_t bin = band.low; bin < band.high; bin++)
        out_of_shape +=
            MAX(threshold->mean[bin] - 2 * rise * threshold->scale * floor->background[bin], 0);
    return band_sum(band, floor->background) >
               fading_prominence * continuous_signals_noise(signals, band) &&
           out_of_shape < band_sum(band, threshold->mean) / 10;
}

/* Once a signal has been absent for more than a pause, whatever comes next in its place is new. */
static void update_presence(struct continuous_signals *signals, struct noise_floor *floor,
                            const struct threshold *threshold, struct band nominal, bool is_present)
{
    uint32_t absent =
        is_present ? 0 : signals->absent_slices[(nominal.low + nominal.high) / 2] + 1U;
    if (absent > grid_slices_in(&signals->grid, MAX_PAUSE_S)) {
        for (size_t bin = nominal.low; bin < nominal.high; bin++) {
            signals->hit_score[bin] = 0;
            floor->background[bin] = threshold->mean[bin];
        }
        signals->slices_to_locate = absent = 0;
    }
    memset(signals->absent_slices + nominal.low, (int)absent, band_width(nominal));
}

/* Looks for a burst that lies to one side, with skirts that reach the signal, and marks the bins of
 * both. The signal's own sidebands would be alike on either side. */
static bool shade(struct continuous_signals *signals, const struct threshold *threshold,
                  struct band nominal, float total)
{
    const uint8_t *is_active = threshold->is_active;
    struct band run = nominal;
    while (run.low > 0 && is_active[run.low - 1] && !signals->is_continuous[run.low - 1])
        run.low--;
    while (run.high < signals->grid.bins && is_active[run.high] &&
           !signals->is_continuous[run.high])
        run.high++;
    float below = band_sum((struct band){run.low, nominal.low}, threshold->mean);
    float above = band_sum((struct band){nominal.high, run.high}, threshold->mean);
    if (MAX(below, above) < MAX(one_sided_ratio * MIN(below, above), neighbour_share * total))
        return false;
    memset(signals->is_shaded + run.low, 1, band_width(run));
    return signals->has_shade = true;
}

void continuous_signals_add_shade(const struct continuous_signals *signals, uint8_t *is_in_event)
{
    for (size_t bin = 0; signals->has_shade && bin < signals->grid.bins; bin++)
        is_in_event[bin] |= signals->is_shaded[bin];
}

static void mask_signal(struct continuous_signals *signals, struct noise_floor *floor,
                        struct threshold *threshold, struct band nominal, bool is_blocked)
{
    uint32_t deviation_bins = grid_bins_in(&signals->grid, max_deviation_hz);
    bool has_deviated = rise_of(floor, threshold, nominal) < deviated_share;
    struct excursion excursion = {has_deviated ? deviation_bins
                                               : MIN(band_width(nominal), deviation_bins),
                                  band_sum(nominal, floor->background) * threshold->scale};
    struct band band = {
        nominal.low - excursion_bins(signals, threshold, excursion, nominal.low, -1),
        nominal.high + excursion_bins(signals, threshold, excursion, nominal.high - 1, 1)};
    float rise = rise_of(floor, threshold, band);
    update_presence(signals, floor, threshold, nominal,
                    is_blocked || !is_absent(signals, threshold, band, rise));
    bool is_own_power =
        rise < unmodulated_rise ||
        (rise < modulated_rise &&
         (is_modulated(signals, nominal) || is_fading(signals, floor, threshold, band, rise)));
    bool has_neighbour = !has_deviated && shade(signals, threshold, nominal, excursion.total);
    if (!is_own_power)
        return;
    struct band near = band_widen(nominal, excursion.free_bins, signals->grid.bins);
    if (!has_neighbour)
        count_hits(signals, threshold,
                   (struct band){MAX(band.low, near.low), MIN(band.high, near.high)});
    memset(threshold->is_active + band.low, 0, band_width(band));
}

void continuous_signals_mask(struct continuous_signals *signals, struct noise_floor *floor,
                             struct threshold *threshold, bool is_blocked)
{
    if (signals->slices_to_locate == 0)
        continuous_signals_locate(signals, floor);
    signals->slices_to_locate--;

    uint32_t bins = signals->grid.bins;
    if (signals->has_shade)
        memset(signals->is_shaded, 0, bins);
    signals->has_shade = false;
    uint8_t *restrict is_covered = signals->is_covered;
    const uint8_t *is_continuous = signals->is_continuous, *is_active = threshold->is_active;
    for (size_t bin = 0; bin < bins; bin++)
        is_covered[bin] = is_continuous[bin] | is_active[bin];
    for (struct band nominal = {0}; band_next_run(is_continuous, bins, &nominal);)
        mask_signal(signals, floor, threshold, nominal, is_blocked);
}

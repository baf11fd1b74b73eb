#include "features/events/detect/level_step.h"

#include <math.h>

/* Of the whole band to the floor: a step begins outside the first, and ends inside the second. */
static const float step_ratio = 1.6F, step_end_ratio = 1.25F;
/* A tuner's AGC moves by about 3.5 dB every 17 ms. */
static const float abrupt_ratio = 6;
/* Continuous signals must stand this far above the noise in their bins to tell anything. */
static const float min_prominence = 4;
/* A remote radio may apply a new gain this long after its samples say so. */
static const double settling_s = 1;

static enum step_direction find_direction(enum step_direction last, float ratio)
{
    if (ratio > (last == STEP_UP ? step_end_ratio : step_ratio))
        return STEP_UP;
    return 1 > ratio * (last == STEP_DOWN ? step_end_ratio : step_ratio) ? STEP_DOWN : STEP_NONE;
}

/* 1 if the continuous signals have kept their power, -1 if they have moved with the noise, and 0 if
 * there are none. */
static int vote(const struct threshold *threshold, const struct noise_floor *floor,
                const struct continuous_signals *signals)
{
    double before = 0, noise = 0, now = 0, ratio = threshold->wideband_ratio;
    for (struct band run = {0}; band_next_run(signals->is_continuous, floor->grid.bins, &run);) {
        double power = band_sum(run, floor->background);
        double beneath = continuous_signals_noise(signals, run);
        if (power < min_prominence * beneath)
            continue;
        before += power;
        noise += beneath;
        now += band_sum(run, threshold->mean);
    }
    if (before == 0)
        return 0;
    double by_gain = before * ratio, by_signal = before + noise * (ratio - 1);
    return (now > sqrt(by_gain * by_signal)) == (ratio > 1) ? -1 : 1;
}

static enum step_cause find_cause(const struct level_step *step, const struct run *run,
                                  const struct grid *grid)
{
    if (step->votes != 0)
        return step->votes > 0 ? CAUSE_SIGNAL : CAUSE_GAIN;
    if (!run->sink->is_radio)
        return isnan(run->tuning.gain_db) ? CAUSE_UNKNOWN : CAUSE_SIGNAL;
    if (isnan(run->tuning.gain_db))
        return step->onset_ratio > abrupt_ratio ? CAUSE_UNKNOWN : CAUSE_GAIN;
    return step->first_slice < grid_slices_in(grid, settling_s) ? CAUSE_UNKNOWN : CAUSE_SIGNAL;
}

void level_step_update(struct level_step *step, uint64_t slice_number, const struct run *run,
                       const struct threshold *threshold, const struct noise_floor *floor,
                       const struct continuous_signals *signals)
{
    enum step_direction direction =
        threshold->is_silent ? STEP_NONE
                             : find_direction(step->direction, threshold->wideband_ratio);
    if (direction != step->direction)
        *step = (struct level_step){direction, .first_slice = slice_number};
    if (direction == STEP_NONE)
        return;
    if (slice_number <= step->first_slice + 1)
        step->onset_ratio = MAX(step->onset_ratio, threshold->wideband_ratio);
    step->votes += vote(threshold, floor, signals);
    step->cause = find_cause(step, run, &floor->grid);
}

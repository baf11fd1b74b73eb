#include "dsp/carrier.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "dsp/window.h"

enum {
    MAX_REACH = 3,
    /* The noise is the median of the bins at these distances. */
    NOISE_FROM = 6,
    NOISE_TO = 24,
    STEPS_PER_BIN = 200,
    COARSE_STEPS = 10,
};

struct fit {
    enum window_kind window;
    int reach;                            /* bins on each side */
    double amplitudes[2 * MAX_REACH + 1]; /* NAN where a bin is missing */
    int steps;                            /* of the carrier from the middle bin */
    double amplitude, mean_square_error;
};

/* Merged bins match no window. */
static bool find_window(const struct frame_info *info, enum window_kind *window)
{
    double noise_bins = info->noise_bandwidth_hz / info->bins.bin_hz;
    for (*window = 0; window_names[*window]; ++*window)
        if (fabs(window_noise_bins(*window) / noise_bins - 1) < 1e-4)
            return true;
    return false;
}

static double response(enum window_kind window, double distance_bins)
{
    double sum = 0;
    for (int k = -WINDOW_REACH_BINS; k <= WINDOW_REACH_BINS; k++) {
        double angle = G_PI * (distance_bins - k);
        sum += window_response(window, abs(k)) * (angle == 0 ? 1 : sin(angle) / angle);
    }
    return fabs(sum);
}

static double power_at(const struct frame_info *info, const float *power, int64_t bin)
{
    return bin >= 0 && bin < info->bins.count && power[bin] > 0 ? power[bin] : NAN;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double noise_beside(const struct frame_info *info, const float *power, int64_t bin)
{
    double values[2 * NOISE_TO];
    size_t count = 0;
    for (int distance = -NOISE_TO; distance <= NOISE_TO; distance++) {
        values[count] = power_at(info, power, bin + distance);
        count += abs(distance) >= NOISE_FROM && !isnan(values[count]);
    }
    qsort(values, count, sizeof *values, compare);
    return count > 0 ? values[count / 2] : 0;
}

/* Least squares in amplitude, where noise weighs alike on each bin. Keeps the better fit. */
static void try_position(struct fit *fit, int steps)
{
    double cross = 0, model = 0, data = 0, count = 0;
    for (int i = -fit->reach; i <= fit->reach; i++) {
        double amplitude = fit->amplitudes[i + fit->reach];
        if (isnan(amplitude))
            continue;
        double expected = response(fit->window, i - (double)steps / STEPS_PER_BIN);
        cross += amplitude * expected;
        model += expected * expected;
        data += amplitude * amplitude;
        count++;
    }
    double error = (data - cross * cross / model) / count;
    if (count > 2 && error < fit->mean_square_error) {
        fit->steps = steps;
        fit->amplitude = cross / model;
        fit->mean_square_error = error;
    }
}

struct carrier carrier_estimate(const struct frame_info *info, const float *power, uint32_t bin)
{
    struct carrier plain = {info->bins.start_hz + bin * info->bins.bin_hz, power[bin], false};
    struct fit fit = {.mean_square_error = INFINITY};
    if (!find_window(info, &fit.window))
        return plain;
    fit.reach = (int)ceil(0.6 * window_noise_bins(fit.window));

    /* The fewer FFTs, the higher noise itself reaches, and in the shape of a carrier. */
    double noise = noise_beside(info, power, bin), ffts = (double)MAX(info->ffts, 1);
    double skirt = fmin(power_at(info, power, (int64_t)bin - fit.reach - 2),
                        power_at(info, power, (int64_t)bin + fit.reach + 2));
    if (power[bin] < noise * fmax(4, 1 + 6 / sqrt(ffts) + 20 / ffts) ||
        skirt - noise > (power[bin] - noise) / 4)
        return plain;

    for (int i = -fit.reach; i <= fit.reach; i++) {
        double excess = power_at(info, power, (int64_t)bin + i) - noise;
        fit.amplitudes[i + fit.reach] = excess < 0 ? 0 : sqrt(excess);
    }
    for (int steps = -STEPS_PER_BIN; steps <= STEPS_PER_BIN; steps += COARSE_STEPS)
        try_position(&fit, steps);
    for (int coarse = fit.steps, i = -COARSE_STEPS; i <= COARSE_STEPS; i++)
        try_position(&fit, coarse + i);
    double tolerance = 0.02 * fit.amplitude + sqrt(noise / sqrt(ffts));
    if (fit.mean_square_error > tolerance * tolerance)
        return plain;
    return (struct carrier){plain.frequency_hz + info->bins.bin_hz * fit.steps / STEPS_PER_BIN,
                            fit.amplitude * fit.amplitude, true};
}

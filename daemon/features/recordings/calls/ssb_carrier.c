#include "features/recordings/calls/ssb_carrier.h"

enum {
    STRIDE = 2,
    SAMPLES = CHANNEL_NARROW_SAMPLES / STRIDE,
    /* At 24 kS/s: pitches from 300 down to 75 Hz. */
    FIRST_LAG = 80,
    LAGS = 240,
    STEP_HZ = 5,
    /* From the start of the sound, towards the carrier. */
    NEAREST_HZ = -100,
    USUAL_HZ = 300,
    FARTHEST_HZ = 800,
};

static const double reach_hz = 3000, edge_share = 0.02;
/* In blocks that fit perfectly: how much better than the usual place the best must be. */
static const double least_advantage = 0.1;

struct correlation {
    float complex at[LAGS];
};

struct ssb_carrier {
    double sign; /* of the sideband */
    double rate_hz;
    GArray *blocks; /* struct correlation */
};

struct ssb_carrier *ssb_carrier_create(bool is_lower_sideband)
{
    struct ssb_carrier *ssb = g_new(struct ssb_carrier, 1);
    *ssb = (struct ssb_carrier){is_lower_sideband ? -1 : 1,
                                .blocks = g_array_new(false, false, sizeof(struct correlation))};
    return ssb;
}

void ssb_carrier_destroy(struct ssb_carrier *ssb)
{
    if (ssb)
        g_array_unref(ssb->blocks);
    g_free(ssb);
}

static double complex correlate(const float complex *samples, size_t lag)
{
    double complex sum = 0;
    for (size_t i = lag; i < SAMPLES; i++)
        sum += samples[i * STRIDE] * conj(samples[(i - lag) * STRIDE]);
    return sum;
}

void ssb_carrier_add(struct ssb_carrier *ssb, const struct band_channel *channel)
{
    struct correlation block;
    double energy = creal(correlate(channel->samples, 0)) + DBL_MIN;
    for (size_t i = 0; i < LAGS; i++)
        block.at[i] = (float complex)(correlate(channel->samples, FIRST_LAG + i) / energy);
    ssb->rate_hz = channel->rate_hz / STRIDE;
    g_array_append_val(ssb->blocks, block);
}

/* How periodic the sound is with the carrier there, summed over the blocks. */
static double periodicity(const struct ssb_carrier *ssb, double offset_hz)
{
    double complex mixers[LAGS];
    for (size_t i = 0; i < LAGS; i++)
        mixers[i] = cexp(-2 * G_PI * I * offset_hz * (double)(FIRST_LAG + i) / ssb->rate_hz);
    double sum = 0;
    for (guint k = 0; k < ssb->blocks->len; k++) {
        const float complex *at = g_array_index(ssb->blocks, struct correlation, k).at;
        double most = 0;
        for (size_t i = 0; i < LAGS; i++)
            most = fmax(most, creal(at[i] * mixers[i]));
        sum += most;
    }
    return sum;
}

static double start_of_sound_hz(const struct ssb_carrier *ssb, const struct cells *cells,
                                double tuned_hz, double noise_per_hz)
{
    double from_hz = tuned_hz - ssb->sign * reach_hz / 2, step_hz = ssb->sign * cells->axis.bin_hz;
    double total = cells_power(cells, from_hz, from_hz + ssb->sign * reach_hz);
    double least = edge_share * total + noise_per_hz * cells->axis.bin_hz;
    int steps = 0;
    while (steps < reach_hz / 2 / cells->axis.bin_hz &&
           cells->power[cells_index(cells, from_hz + steps * step_hz)] < least)
        steps++;
    return cells_frequency_hz(cells, cells_index(cells, from_hz + steps * step_hz));
}

double ssb_carrier_find_hz(const struct ssb_carrier *ssb, const struct cells *cells,
                           double tuned_hz, double noise_per_hz)
{
    double start_hz = start_of_sound_hz(ssb, cells, tuned_hz, noise_per_hz);
    double best_hz = start_hz - ssb->sign * USUAL_HZ;
    double best = periodicity(ssb, best_hz - tuned_hz) + least_advantage;
    for (int distance_hz = NEAREST_HZ; distance_hz <= FARTHEST_HZ; distance_hz += STEP_HZ) {
        double hz = start_hz - ssb->sign * distance_hz, fit = periodicity(ssb, hz - tuned_hz);
        best_hz = fit > best ? hz : best_hz;
        best = fmax(best, fit);
    }
    return best_hz;
}

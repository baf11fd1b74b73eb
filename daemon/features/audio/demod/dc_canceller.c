#include "features/audio/demod/dc_canceller.h"

#include <glib.h>
#include <math.h>

enum {
    HOLD_BLOCKS = 250 /* ten seconds, to bridge the pauses of speech */
};

static const double min_sideband_power = 1e-3; /* of the carrier's */

static double power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

/* The offset is `tone` at the first sample, and turns by `step` with each. */
static bool shows_carrier(enum mode mode, double complex tone, double complex step,
                          const float complex *samples, size_t count)
{
    /* Means over the block, of the samples in units of the offset. */
    double complex mean = 0, square = 0, scale = 1 / tone;
    double power = 0, power_square = 0, share = 1 / (double)count;
    for (size_t i = 0; i < count; i++, scale *= conj(step)) {
        double complex value = samples[i] * scale;
        mean += share * value;
        square += share * value * value;
        power += share * power_of(value);
        power_square += share * power_of(value) * power_of(value);
    }
    double sidebands = power - power_of(mean);
    if (mode == MODE_CW)
        return power_of(mean - 1) > 0.1;
    if (sidebands < min_sideband_power)
        return false;
    if (mode == MODE_AM)
        return cabs(square - mean * mean) > 0.6 * sidebands;
    /* An offset that is added to a signal gives its power a variance of twice their product. */
    return (mode == MODE_NFM || mode == MODE_WFM) &&
           power_square - power * power < 0.5 * power_of(mean) * sidebands;
}

void dc_cancel(struct dc_canceller *canceller, const struct channelizer *channelizer,
               const struct channel *channel, enum mode mode, double complex dc,
               float complex *samples, size_t count)
{
    dc *= channelizer_dc_gain(channelizer, channel);
    if (power_of(dc) < 1e-20)
        return;
    double turns = channel->offset_hz * channelizer_block_s(channelizer);
    double complex tone = dc * cexp(2 * G_PI * I * (turns - channel->phase_turns));
    double complex step = cexp(-2 * G_PI * I * turns / (double)count);
    if (shows_carrier(mode, tone, step, samples, count))
        canceller->carrier_blocks = HOLD_BLOCKS;
    if (canceller->carrier_blocks > 0) {
        canceller->carrier_blocks--;
        return;
    }
    for (size_t i = 0; i < count; i++, tone *= step)
        samples[i] -= (float complex)tone;
}
